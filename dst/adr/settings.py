"""What a user can choose about reaction scoring."""

from dataclasses import dataclass
from pathlib import Path

from dst.adr.sampling import FIT_PATIENTS
from omop_adapter.errors import InputError

METHODS = ("default", "paper")
LONGEST_RISK_DAYS = 730
FOREST_RELIABILITY = 0.9
LEAFLET_RELIABILITY = 0.5


@dataclass(frozen=True)
class AdrSettings:
    """Settings of `score_reactions`."""

    method: str = "default"
    leaflets: tuple[str | Path, ...] = ()
    controls: tuple[str | Path, ...] = ()
    seed: int = 0
    reactions: str | Path | None = None
    """A list of reactions to use in place of the shipped one."""
    auxiliaries: str | Path | None = None
    """Likewise for the solvents and other drugs that are set aside."""
    lab_kinds: str | Path | None = None
    lab_thresholds: str | Path | None = None
    screen_everything: bool = False
    """Treat every condition as a reaction."""
    drugs_from_notes: bool = False
    lab_links: str | Path | None = None
    """Links from lab trends to reactions, in place of the shipped ones."""
    risk_days: int = 120
    """The longest that a drug's risk may outlast its recorded course."""
    false_discovery_rate: float = 0.05
    fit_patients: int = FIT_PATIENTS
    """Past this many patients with a reaction, the commonest reactions are fitted on a sample."""
    baselines: bool = True
    """Report the standard methods beside ours."""
    matched_baseline: bool = False
    """Also report a case series that is given the windows learned here."""
    forest_reliability: float = FOREST_RELIABILITY
    """How far the paper's method trusts its forest."""
    leaflet_reliability: float = LEAFLET_RELIABILITY
    """How far the paper's method trusts a leaflet. The default method learns that from the data."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}. Choose {' or '.join(METHODS)}.")
        if not 1 <= self.risk_days <= LONGEST_RISK_DAYS:
            raise InputError(f"risk_days must lie in 1..{LONGEST_RISK_DAYS}, not {self.risk_days}.")
        if self.fit_patients < 1:
            raise InputError(f"fit_patients must be at least 1, not {self.fit_patients}.")
        if not 0 < self.false_discovery_rate < 1:
            raise InputError(
                f"false_discovery_rate must lie between 0 and 1, not {self.false_discovery_rate}."
            )
