"""Record experts' opinions, and find what each one applies to in the current run."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from itertools import product
from operator import itemgetter
from typing import Any

import pyarrow as pa

from dst.adr.knowledge.matching import Match, Tally, match_drugs, match_reactions
from dst.adr.knowledge.pairs import Term, named, prefixed_code, typed_reference
from dst.adr.knowledge.slips import warn_of_unknown_subjects
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files import spellings
from omop_adapter.files.sources import StrPath
from omop_adapter.files.tabular import Column, Kind, read_rows
from omop_adapter.schema.results.knowledge import ExpertOpinion

DEFAULT_RELIABILITY = 0.7

_COLUMNS = [
    Column("drug", aliases=("drug_concept_id", "drug_name"), required=True),
    Column("reaction", aliases=("reaction_concept_id", "reaction_name")),
    Column("episode_id", Kind.INTEGER),
    Column("author", required=True),
    Column("date", Kind.DATE, aliases=("opinion_date",)),
    Column("support", required=True),
    Column("reliability"),
    Column("comment"),
]
_SUBJECT = ("drug_concept_id", "reaction_concept_id", "episode_id")
_STAGED_SCHEMA = pa.schema(
    ExpertOpinion.arrow_schema().field(name)
    for name in (*_SUBJECT, "author", "support", "reliability", "opinion_date", "opinion_id")
)

Row = dict[str, Any]


def add_opinion(
    db: Database,
    *,
    drug: int | str,
    reaction: int | str | None = None,
    episode_id: int | None = None,
    author: str,
    support: float,
    reliability: float | None = None,
    comment: str | None = None,
    date: datetime.date | None = None,
) -> int:
    """Store an opinion on a pair (`reaction`) or a case (`episode_id`), and return its id.

    `drug` and `reaction` are concept ids, names or codes. `support` is the author's probability that the
    drug is the cause, and `reliability` how far to trust it. It counts from the next scoring on.
    """
    try:
        row = _opinion(drug, reaction, episode_id, author, date, support, reliability, comment)
    except ValueError as error:
        raise InputError(f"The opinion was not stored: {error}.") from None
    return _store(db, [row])[0]


def import_opinions(db: Database, path: StrPath) -> int:
    """Store the opinions in a table with `add_opinion`'s columns; return how many were not there before."""
    known = {
        _content(row, dated)
        for row in db.read("results.expert_opinion").to_pylist()
        for dated in (True, False)
    }
    opinions, fresh = {}, []
    for place, given in read_rows(path, _COLUMNS):
        try:
            given |= {name: _share(name, given[name]) for name in ("support", "reliability")}
            row = opinions[place] = _opinion(**given)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
        if _content(row, dated=given["date"] is not None) not in known:
            fresh.append(row)
    warn_of_unknown_subjects(db, opinions)
    return len(_store(db, fresh))


def _share(column: str, text: str | None) -> float | None:
    """`0.9` or `90%`. Only the reliability may be left out."""
    if text is None or (column == "reliability" and spellings.tidy(text) in spellings.MISSING):
        return None
    number, percent, rest = text.partition("%")
    try:
        return spellings.parse_number((number + rest).strip()) / (100 if percent else 1)
    except ValueError as error:
        raise ValueError(f"{column} {error}") from None


def _opinion(
    drug: int | str,
    reaction: int | str | None,
    episode_id: int | None,
    author: str,
    date: datetime.date | None,
    support: float,
    reliability: float | None,
    comment: str | None,
) -> Row:
    reliability = DEFAULT_RELIABILITY if reliability is None else reliability
    if not (0 <= support <= 1 and 0 <= reliability <= 1):
        raise ValueError("support and reliability must lie between 0 and 1")
    if not (author.strip() and str(drug).strip()):
        raise ValueError("it needs an author and a drug")
    if not reaction and episode_id is None:
        raise ValueError("it needs a reaction, or the episode_id of a case")
    return {
        **_id_or_name("drug", drug),
        **_id_or_name("reaction", reaction),
        "episode_id": episode_id,
        "author": author.strip(),
        "opinion_date": date or datetime.date.today(),
        "support": float(support),
        "reliability": float(reliability),
        "comment": comment,
    }


def _id_or_name(kind: str, given: int | str | None) -> Row:
    text = str(given).strip() if given else None
    concept_id = reference if isinstance(reference := typed_reference(text, kind), int) else None
    return {f"{kind}_concept_id": concept_id, f"{kind}_name": None if concept_id else text}


def _content(row: Row, dated: bool) -> tuple[Any, ...]:
    """What makes two opinions the same, without the names that were looked up for ids."""
    subject = [row[f"{kind}_concept_id"] or row[f"{kind}_name"] for kind in ("drug", "reaction")]
    rest = [row[name] for name in ("episode_id", "author", "support", "reliability", "comment")]
    return (*subject, *rest, row["opinion_date"] if dated else None)


def _store(db: Database, rows: list[Row]) -> list[int]:
    """Names are kept beside ids, because a local id gives way to a standard one when a vocabulary arrives."""
    given_ids = {row[f"{kind}_concept_id"] for row in rows for kind in ("drug", "reaction")} - {None}
    names = {
        row["concept_id"]: row["name"]
        for row in db.fetch("knowledge/concept_names", ids=given_ids).to_pylist()
    }
    first_id = db.scalar("knowledge/next_opinion_id")
    for opinion_id, row in enumerate(rows, first_id):
        row["opinion_id"] = opinion_id
        for kind in ("drug", "reaction"):
            row[f"{kind}_name"] = row[f"{kind}_name"] or names.get(row[f"{kind}_concept_id"])
    db.append("results.expert_opinion", pa.Table.from_pylist(rows, ExpertOpinion.arrow_schema()))
    return [row["opinion_id"] for row in rows]


def stage_opinions(db: Database) -> Tally:
    """Make `work.opinion`: each author's latest opinion on each pair and case of this run."""
    opinions = db.read("results.expert_opinion").to_pylist()
    on_pairs = [opinion for opinion in opinions if opinion["episode_id"] is None]
    drugs = match_drugs(db, (_term(opinion, "drug") for opinion in opinions))
    reactions = match_reactions(db, (_term(opinion, "reaction") for opinion in on_pairs))
    episodes = _episode_reactions(db) if len(on_pairs) < len(opinions) else {}

    tally, matched = Tally(), []
    for opinion in opinions:
        drug, episode_id = _term(opinion, "drug"), opinion["episode_id"]
        if episode_id is None:
            reaction = _term(opinion, "reaction")
            outcome = reactions[reaction]
            tally.add(drug=(drug.label, drugs[drug]), reaction=(reaction.label, outcome))
        else:
            outcome = episodes.get(episode_id, Match())
            tally.add(drug=(drug.label, drugs[drug]), episode=(str(episode_id), outcome))
        for drug_id, reaction_id in product(sorted(drugs[drug].ids), sorted(outcome.ids)):
            matched.append(opinion | {"drug_concept_id": drug_id, "reaction_concept_id": reaction_id})
    db.upload("work.opinion", latest_opinions(matched))
    return tally


def latest_opinions(matched: Iterable[Row]) -> pa.Table:
    """Rows of `work.opinion`, from opinions whose drug and reaction are given by a run's ids."""
    in_order = sorted(matched, key=itemgetter("opinion_date", "opinion_id"))
    latest = {(*itemgetter(*_SUBJECT)(row), row["author"].casefold()): row for row in in_order}
    return pa.Table.from_pylist(list(latest.values()), _STAGED_SCHEMA)


def _term(opinion: Row, kind: str) -> Term:
    name = opinion[f"{kind}_name"]
    return Term.of(opinion[f"{kind}_concept_id"], name and (prefixed_code(name) or name)) or named("")


def _episode_reactions(db: Database) -> dict[int, Match]:
    rows = db.fetch("knowledge/reviewed_episodes").to_pylist()
    return {row["episode_id"]: Match(frozenset({row["reaction_concept_id"]}), True) for row in rows}
