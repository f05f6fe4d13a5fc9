"""Keeps the small work tables that a run learns from all patients, so that one can be scored alone later."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.runs import read_rows
from omop_adapter.schema.results.live import AdrLookup
from omop_adapter.terms.lookup import Reference
from omop_adapter.terms.matching import recorded_concepts

# What codes stand for. A code that the run never met adds rows to these, under the columns given.
CODE_LOOKUPS = {
    "concept": ["concept_id"],
    "drug_ingredient": ["drug_concept_id"],
    "reaction": ["concept_id"],
    "reaction_gap": ["reaction_concept_id"],
    "complaint_concept": ["concept_id"],
    "auxiliary_product": ["concept_id"],
    "procedure_role": ["concept_id"],
    "lab_kind": ["concept_id"],
    "lab_link": ["lab_concept_id"],
    "unit": ["unit_concept_id", "unit_source_value"],
}
LOOKUPS = (
    *CODE_LOOKUPS,
    "code_use",
    "discharge_dated_type",
    "habitual_condition",
    "auxiliary_ingredient",
    "lab_unit",
    "lab_rule",
    "usual_trend",
    "arc",
    "pair_basis",
    "opinion",
)
RECORDED_DOMAINS = ("Condition", "Drug")

Lookups = dict[str, pa.Table]


def store_lookups(db: Database, run_id: int, named: Iterable[Reference]) -> None:
    """Fill `adr_lookup` from the work tables of a run that has scored its cases."""
    db.materialize("work.code_use", "live/code_uses")
    lookups = {name: db.read(f"work.{name}") for name in LOOKUPS}
    lookups |= {domain: recorded_concepts(db, domain) for domain in RECORDED_DOMAINS}
    lookups["named_reaction"] = pa.table({"reference": pa.array(map(json.dumps, named), pa.string())})
    lookups["census"] = db.fetch("live/census")
    lookups = {
        name: table.sort_by([(each, "ascending") for each in table.column_names])
        for name, table in lookups.items()
    }
    columns = [
        {
            "run_id": run_id,
            "lookup": name,
            "position": position,
            "column_name": field.name,
            "column_type": str(field.type),
            "content": json.dumps(table[position].to_pylist(), default=str),
        }
        for name, table in lookups.items()
        for position, field in enumerate(table.schema)
    ]
    db.append("results.all_adr_lookup", pa.Table.from_pylist(columns, AdrLookup.arrow_schema()))


def named_reactions(lookups: Lookups) -> list[Reference]:
    """The reactions that a run's leaflets and controls named, whether or not those files still exist."""
    references = map(json.loads, lookups["named_reaction"]["reference"].to_pylist())
    return [tuple(each) if isinstance(each, list) else each for each in references]


def read_lookups(db: Database, run_id: int) -> Lookups:
    """A run's lookups by name. A run of the paper's method, or of an older format, has none."""
    columns = sorted(read_rows(db, "adr_lookup", run_id).to_pylist(), key=itemgetter("lookup", "position"))
    if not {each["lookup"] for each in columns}.issuperset([*LOOKUPS, "named_reaction"]):
        return {}
    return {
        name: pa.table(
            {
                each["column_name"]: pa.array(json.loads(each["content"])).cast(each["column_type"])
                for each in its
            }
        )
        for name, its in groupby(columns, itemgetter("lookup"))
    }
