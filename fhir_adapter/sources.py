"""Keeps apart unnamed sources that use the same ids for different patients.

Parts that arrive together form a delivery. One whose patients contradict those already known under
the same keys gets a variant of its own, and its keys then match only keys of that variant.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

import pyarrow as pa

from fhir_adapter.intake import Part
from fhir_adapter.mapping.traits import Traits
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.ids import stable_id


@dataclass(frozen=True, slots=True)
class _Claim:
    """What one record says that its key stands for: a patient, or something of a patient's."""

    key: int
    version: int | None
    traits: Traits | None
    owner: int | None

    def contradicts(self, other: _Claim) -> bool:
        is_other_version = None not in (self.version, other.version) and self.version != other.version
        if self.traits and other.traits:
            return self.traits.contradicts(other.traits, is_other_version)
        return self.owner != other.owner and not is_other_version

    def marks(self) -> set[object]:
        return {(self.key, mark) for mark in self.traits.marks()} if self.traits else set()


@dataclass
class _Known:
    """The claims of each variant."""

    claims: defaultdict[tuple[int, int], set[_Claim]] = field(default_factory=lambda: defaultdict(set))
    variants_with: defaultdict[object, set[int]] = field(default_factory=lambda: defaultdict(set))

    def add(self, variant: int, claims: Iterable[_Claim]) -> None:
        for claim in claims:
            self.claims[variant, claim.key].add(claim)
            for mark in (*claim.marks(), (claim.key, claim.traits)):
                self.variants_with[mark].add(variant)

    def variant_for(self, claims: list[_Claim], usual: set[int]) -> int:
        """The variant that fits a delivery best, else a new one. `usual` are those of its folder."""
        patients = [claim for claim in claims if claim.traits]
        marks = {mark for claim in patients for mark in (*claim.marks(), (claim.key, claim.traits))}
        candidates = {0, *usual}.union(*(self.variants_with.get(mark, ()) for mark in marks))
        fits = [
            (fit, variant in usual, variant == 0, variant)
            for variant in candidates
            if (fit := self._fit(variant, claims)) is not None
        ]
        return max(fits)[-1] if fits else _fingerprint(claims)

    def _fit(self, variant: int, claims: list[_Claim]) -> tuple[int, int] | None:
        """How many patients a variant recognises, and how many it allows; None if it is another source."""
        recognised = allowed = strangers = clashes = 0
        for claim in claims:
            rivals = self.claims.get((variant, claim.key))
            if not rivals:
                continue
            agreeing = [rival for rival in rivals if not claim.contradicts(rival)]
            if not claim.traits:
                clashes += not agreeing
            elif not agreeing:
                strangers += 1
            elif any(claim.marks() & rival.marks() for rival in agreeing):
                recognised += 1
            else:
                allowed += 1
        # Among patients who are mostly recognised, a stranger is a corrected record.
        if (strangers and strangers >= recognised) or (clashes and not recognised + allowed):
            return None
        return recognised, allowed


def separate_sources(db: Database, load_id: int) -> list[int]:
    """Give this load's parts their variants. Returns the parts of earlier loads that moved with them."""
    if not db.scalar("fhir/sources/in_dispute"):
        return []
    parts = [Part(**row) for row in db.fetch("fhir/sources/parts", load_id=load_id).to_pylist()]
    claims, known = _read_claims(db, load_id)
    folders: defaultdict[int, list[Part]] = defaultdict(list)
    for part in parts:
        folders[part.folder_id].append(part)

    variants: dict[int, int] = {}
    deliveries = [each for folder in folders.values() for each in _deliveries(folder, load_id, claims)]
    deliveries.sort(key=lambda each: (-len(each[0]), _fingerprint(each[2]), _described(each[2])))
    for delivery, usual, said in deliveries:
        variant = known.variant_for(said, usual)
        known.add(variant, said)
        variants |= {part.part_id: variant for part in delivery}

    homeless = []
    for folder in folders.values():
        homeless += _follow_folder(folder, load_id, variants)
    _move(db, variants)
    if homeless:
        db.upload("work.fhir_homeless", pa.table({"part_id": homeless}))
        _move(db, dict(zip(*db.fetch("fhir/sources/best_fits").to_pydict().values(), strict=True)))
    return [
        part.part_id
        for part in parts
        if part.load_id < load_id and variants.get(part.part_id, part.variant) != part.variant
    ]


def _read_claims(db: Database, load_id: int) -> tuple[defaultdict[int, list[_Claim]], _Known]:
    """This load's claims by part, and those of earlier loads."""
    claims: defaultdict[int, list[_Claim]] = defaultdict(list)
    known = _Known()
    for batch in db.stream("fhir/sources/claims", load_id=load_id):
        for row in batch.to_pylist():
            traits = Traits.loads(row["traits"]) if row["traits"] else None
            claim = _Claim(row["resource_key"], row["version_number"], traits, row["owner"])
            if row["load_id"] == load_id:
                claims[row["part_id"]].append(claim)
            else:
                known.add(row["variant"], [claim])
    return claims, known


def _deliveries(
    folder: list[Part], load_id: int, claims: defaultdict[int, list[_Claim]]
) -> Iterable[tuple[list[Part], set[int], list[_Claim]]]:
    """A part with patients and their records stands alone. Lists of patients go with their folder."""
    new = [part for part in folder if part.load_id == load_id]
    usual = {part.variant for part in folder if part.load_id < load_id and _is_roster(part)}
    for part in new:
        if _is_divided(claims[part.part_id]):
            raise InputError(
                f"{part.source}: holds different patients under one id, so their records cannot be told "
                "apart. Put each source in a folder of its own."
            )
        if part.has_patients and part.has_others:
            yield [part], set(), claims[part.part_id]
    rosters = [part for part in new if _is_roster(part)]
    if _is_divided([claim for part in rosters for claim in claims[part.part_id]]):
        yield from (([part], set(), claims[part.part_id]) for part in rosters)
    elif rosters:
        together = rosters + [part for part in new if not part.has_patients]
        yield together, usual, [claim for part in together for claim in claims[part.part_id]]


def _follow_folder(folder: list[Part], load_id: int, variants: dict[int, int]) -> list[int]:
    """Parts without patients join their folder's patients, if of one variant. Returns those that cannot."""
    anchors = [part for part in folder if _is_roster(part)] or [part for part in folder if part.has_patients]
    homes = {variants.get(part.part_id, part.variant) for part in anchors}
    had_patients = any(part.has_patients and part.load_id < load_id for part in folder)
    loose = [part for part in folder if not part.has_patients and part.part_id not in variants]
    if len(homes) != 1:
        return [part.part_id for part in loose if part.load_id == load_id]
    home = homes.pop()
    variants |= {part.part_id: home for part in loose if part.load_id == load_id or not had_patients}
    return []


def _is_roster(part: Part) -> bool:
    return part.has_patients and not part.has_others


def _is_divided(claims: list[_Claim]) -> bool:
    """Whether two patients have one key. Numbered versions of a record are one patient's history."""
    rivals: defaultdict[tuple[int, int | None], set[_Claim]] = defaultdict(set)
    for claim in claims:
        if claim.traits:
            rivals[claim.key, claim.version].add(claim)
    return any(one.contradicts(other) for each in rivals.values() for one, other in combinations(each, 2))


def _fingerprint(claims: list[_Claim]) -> int:
    return stable_id(min(_described(claims), default=""))


def _described(claims: list[_Claim]) -> list[str]:
    return sorted(f"{claim.key}{claim.traits.dumps()}" for claim in claims if claim.traits)


def _move(db: Database, variants: dict[int, int]) -> None:
    if variants:
        db.upload("work.fhir_move", pa.table({"part_id": list(variants), "variant": list(variants.values())}))
        db.execute("fhir/sources/move")
