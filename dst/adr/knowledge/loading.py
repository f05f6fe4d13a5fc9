"""Make the work tables of leaflets, controls and opinions, in the ids of this run."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import pyarrow as pa

from dst.adr.knowledge.formats import Paths, read_controls, read_leaflets, read_plain_tables
from dst.adr.knowledge.matching import Matches, Tally, match_drugs, match_reactions
from dst.adr.knowledge.opinions import stage_opinions
from dst.adr.knowledge.pairs import PairList, Role, highest
from omop_adapter.database import Database
from omop_adapter.schema.results.knowledge import AdrKnowledge, AdrUnmatchedTerm
from omop_adapter.terms.lookup import Reference

_PAIR_SCHEMA = pa.schema(
    [("drug_concept_id", pa.int64()), ("reaction_concept_id", pa.int64()), ("frequency", pa.float64())]
)


def reactions_named(leaflets: Paths = (), controls: Paths = ()) -> set[Reference]:
    """The reactions that tables of pairs give outright, and which should therefore be screened."""
    return {
        reference
        for pairs in read_plain_tables(leaflets, controls)
        for _, reaction in pairs.frequencies
        for reference in reaction.references
    }


def load_knowledge(
    db: Database, leaflets: Paths = (), controls: Paths = (), *, run_id: int | None = None
) -> None:
    """Make `work.leaflet`, `work.control` and `work.opinion`. The candidates must have been built.

    With a `run_id`, `adr_knowledge` and `adr_unmatched_term` record how much of each source applied.
    """
    lists: dict[Role, list[PairList]] = {
        "leaflet": read_leaflets(leaflets),
        "control": read_controls(controls),
    }
    named = [pair for each in lists.values() for pairs in each for pair in pairs.frequencies]
    drugs = match_drugs(db, (drug for drug, _ in named))
    reactions = match_reactions(db, (reaction for _, reaction in named))

    db.upload("work.leaflet", _by_id(lists["leaflet"], drugs, reactions))
    db.upload("work.control", _by_id(lists["control"], drugs, reactions).drop_columns("frequency"))
    opinions = stage_opinions(db)
    if run_id is None:
        return
    db.insert("results.all_adr_control", "knowledge/control_rows", run_id=run_id)
    for role, each in lists.items():
        for pairs in each:
            _record(db, run_id, role, pairs, _tally(pairs, drugs, reactions))
    if opinions.read:
        _record(db, run_id, "opinion", PairList("expert_opinion", "table"), opinions)


def _by_id(lists: Sequence[PairList], drugs: Matches, reactions: Matches) -> pa.Table:
    """Several terms can mean one reaction, which is at least as frequent as the commonest of them."""
    frequencies: dict[tuple[int, int], float | None] = {}
    for pairs in lists:
        for (drug, reaction), frequency in pairs.frequencies.items():
            for ids in product(drugs[drug].ids, reactions[reaction].ids):
                frequencies[ids] = highest(frequencies.get(ids), frequency)
    rows = [
        dict(zip(_PAIR_SCHEMA.names, (*ids, frequencies[ids]), strict=True)) for ids in sorted(frequencies)
    ]
    return pa.Table.from_pylist(rows, _PAIR_SCHEMA)


def _tally(pairs: PairList, drugs: Matches, reactions: Matches) -> Tally:
    tally = Tally()
    for drug, reaction in pairs.frequencies:
        tally.add(drug=(drug.label, drugs[drug]), reaction=(reaction.label, reactions[reaction]))
    return tally


def _record(db: Database, run_id: int, role: Role, pairs: PairList, tally: Tally) -> None:
    source = {"run_id": run_id, "role": role, "source": pairs.source}
    counts = {
        "layout": pairs.layout,
        "pairs_read": tally.read + len(pairs.left_out),
        "pairs_matched": tally.matched,
        "pairs_left_out": len(pairs.left_out),
    }
    db.append(
        "results.all_adr_knowledge", pa.Table.from_pylist([source | counts], AdrKnowledge.arrow_schema())
    )
    unmatched = [source | row for row in tally.unmatched()]
    db.append(
        "results.all_adr_unmatched_term", pa.Table.from_pylist(unmatched, AdrUnmatchedTerm.arrow_schema())
    )
