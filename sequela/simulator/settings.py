"""What a simulated hospital is made from."""

from dataclasses import dataclass
from typing import Literal, get_args

from omop_adapter.errors import InputError

World = Literal["adds", "scales", "mixed", "null"]
FileFormat = Literal["parquet", "csv"]

WORLDS: tuple[World, ...] = get_args(World)

_RANGES = {
    "patients": (1, 50_000_000),
    "seed": (0, 2**63 - 1),
    "drugs": (15, 1000),
    "symptoms": (6, 1000),
    "causal_share": (0, 0.5),
    "strength": (0.1, 10),
    "notes": (0, 1),
    "note_bytes": (0, 20_000),
}


@dataclass(frozen=True)
class HospitalSettings:
    """Equal settings give an equal hospital, row for row."""

    patients: int = 20_000
    seed: int = 0
    world: World = "mixed"
    """Whether a harmful drug adds a hazard, scales the patient's own, does either, or does not exist."""
    drugs: int = 48
    symptoms: int = 20
    causal_share: float = 0.09
    """The share of drug-symptom pairs that are causal."""
    strength: float = 1.0
    """Multiplies every drug's excess hazard."""
    notes: float = 0.15
    """The share of uneventful visits with a note. At 0 there are no notes, and symptoms are coded instead."""
    note_bytes: int = 0
    """Pads notes with routine sentences to about this mean length."""
    file_format: FileFormat = "parquet"

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _RANGES.items():
            value = getattr(self, name)
            if not lowest <= value <= highest:
                raise InputError(f"{name} must be between {lowest:,} and {highest:,}, not {value}.")
        for name, choices in (("world", WORLDS), ("file_format", get_args(FileFormat))):
            value = getattr(self, name)
            if value not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
