"""Gathers the chosen roll-ups."""

from __future__ import annotations

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.store.roll_up.hierarchy import Membership, ancestor_groups, drug_class_groups
from omop_adapter.store.roll_up.ontology import ontology_groups
from omop_adapter.store.roll_up.phecodes import stage_phecodes
from omop_adapter.store.settings import StoreSettings

# Results of different tests cannot be pooled, so measurements and observations stay as they are.
_GROUPED_DOMAINS = ("condition", "drug", "procedure", "device", "mention", "drug_mention")
_MEMBERSHIPS = pa.schema([("domain", pa.string()), ("concept_id", pa.int64()), ("group_id", pa.int64())])


def stage_groups(db: Database, settings: StoreSettings) -> set[tuple[str, int]]:
    """Fill `work.store_group` and `work.store_phecode`, and return each group as (domain, concept)."""
    members: set[Membership] = set()
    if settings.ancestors or settings.ancestor_levels or settings.drug_class or settings.ontology:
        db.materialize("work.store_concept", "store/recorded_concepts", domains=_GROUPED_DOMAINS)
    if settings.ancestors or settings.ancestor_levels:
        members |= ancestor_groups(db, settings.ancestors, settings.ancestor_levels)
    if settings.drug_class:
        members |= drug_class_groups(db, settings.drug_class)
    if settings.ontology:
        members |= ontology_groups(db, settings.ontology, settings.ontology_terms)
    groups = {(member.domain, member.group_id) for member in members}
    # Records of the group's own concept belong to it too.
    members |= {Membership(domain, group_id, group_id) for domain, group_id in groups}
    db.upload("work.store_group", pa.Table.from_pylist([each._asdict() for each in members], _MEMBERSHIPS))
    return groups | {("condition", group_id) for group_id in stage_phecodes(db, settings.phecodes)}
