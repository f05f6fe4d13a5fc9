"""What tells one patient from another who has the same id. Identifiers and names are kept as hashes."""

from __future__ import annotations

import msgspec

from fhir_adapter.mapping.statuses import as_code
from fhir_adapter.reading.resources import Patient
from omop_adapter.ids import stable_id

_SEXES = dict.fromkeys(("male", "m", "man"), "male") | dict.fromkeys(("female", "f", "woman"), "female")


def sex_in(gender: str | None) -> str:
    """`male`, `female`, or empty for anything else."""
    return _SEXES.get(as_code(gender), "")


class Traits(msgspec.Struct, frozen=True, array_like=True):
    identifiers: tuple[int, ...]
    names: tuple[int, ...]
    birth_date: str
    gender: str

    @classmethod
    def of(cls, patient: Patient) -> Traits:
        identifiers = {f"{each.system}|{each.value}" for each in patient.identifier if each.value}
        names = {
            f"{name.family} {name.given[:1]}" if name.family or name.given else name.text
            for name in patient.name
        }
        return cls(
            tuple(sorted(map(stable_id, identifiers))),
            tuple(sorted(stable_id(name.casefold()) for name in names if name)),
            patient.birth_date or "",
            sex_in(patient.gender),
        )

    @classmethod
    def loads(cls, text: str) -> Traits:
        return msgspec.json.decode(text, type=cls)

    def dumps(self) -> str:
        return msgspec.json.encode(self).decode()

    def marks(self) -> set[object]:
        """Values of which any one, if shared, suggests the same person."""
        named_births = [(name, self.birth_date) for name in self.names if self.birth_date]
        return {*self.identifiers, *named_births}

    def contradicts(self, other: Traits, is_other_version: bool) -> bool:
        """One difference is a correction if an identifier or the version numbers vouch for it."""
        shortest = min(len(self.birth_date), len(other.birth_date))
        differences = (
            _disjoint(self.identifiers, other.identifiers)
            + _disjoint(self.names, other.names)
            + (self.birth_date[:shortest] != other.birth_date[:shortest])
            + ({self.gender, other.gender} == {"male", "female"})
        )
        is_vouched_for = is_other_version or not set(self.identifiers).isdisjoint(other.identifiers)
        return differences > (1 if is_vouched_for else 0)


def _disjoint(these: tuple[int, ...], those: tuple[int, ...]) -> bool:
    return bool(these and those) and set(these).isdisjoint(those)
