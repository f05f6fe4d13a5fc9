"""Warn of likely slips in opinions as they are recorded, without the cost of reading the records."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from dst.adr.knowledge.pairs import prefixed_code
from omop_adapter.database import Database
from omop_adapter.terms.concepts import Concept
from omop_adapter.terms.drug_names import DrugNameReader, bare_name
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.ingredients import vocabulary_ingredients
from omop_adapter.terms.lexicon import builtin_findings
from omop_adapter.terms.names import name_key

log = logging.getLogger("sequela")

_MOST_WARNINGS = 5


def warn_of_unknown_subjects(db: Database, opinions: Mapping[str, Mapping[str, Any]]) -> None:
    """Name the places of `opinions` whose subject is in neither the stored results nor the lexicon."""
    scored = {(row["kind"], name_key(row["name"])) for row in db.fetch("knowledge/scored_names").to_pylist()}
    if not scored:
        return
    ids = {opinion["episode_id"] for opinion in opinions.values()} - {None}
    episodes = {None, *db.fetch("knowledge/scored_episodes", ids=ids)["episode_id"].to_pylist()}
    drugs, findings = DrugNameReader(vocabulary_ingredients(db).values()), FindingIndex(builtin_findings())

    def is_known(kind: str, name: str) -> bool:
        if prefixed_code(name) or any((kind, name_key(each)) in scored for each in (name, bare_name(name))):
            return True
        return bool(drugs.read(name)[0] if kind == "drug" else findings.match(Concept(0, name)))

    slips = []
    for place, opinion in opinions.items():
        for kind in ("drug", "reaction"):
            name = opinion[f"{kind}_name"]
            if name and not is_known(kind, name):
                slips.append(f'{place}: the {kind} "{name}" is not in the results. Check its spelling.')
        if opinion["episode_id"] not in episodes:
            slips.append(f"{place}: no episode has this id. A spreadsheet may have rounded it.")
    for slip in slips[:_MOST_WARNINGS]:
        log.warning("%s", slip)
    if len(slips) > _MOST_WARNINGS:
        log.warning("%d more names or ids are not in the results.", len(slips) - _MOST_WARNINGS)
