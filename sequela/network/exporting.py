"""Writes what a site shares of a run or a study."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dst.adr.synthesis import disclosure
from dst.adr.synthesis.bands import BANDS
from dst.adr.synthesis.protocol import digest
from dst.adr.synthesis.terms import DRUG, REACTION
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.runs import MAIN, choice_of_names, published_run, read_rows
from omop_adapter.scratch import whole_files
from sequela.network import layout
from sequela.network.sheets import write_sheet
from sequela.outputs import MIN_CELL_COUNT, make_folder

_CELL_COUNTS = range(1, 1001)
# A digest of this many persons together cannot be traced to any of them.
_PERSONS_PER_MARK, _LEAST_DIFFERENT_PERSONS = 30, 20
_SITE_NAME = re.compile(r"[^\W\d_][\w .()-]{0,49}")


@dataclass(frozen=True, repr=False)
class Exported:
    folder: Path
    site: str
    pairs: int
    effects: int
    left_out: dict[str, int]
    """How many pairs or effects stayed at the site, by reason. This is not part of the export."""

    def __repr__(self) -> str:
        lines = [
            f"Exported {self.pairs:,} pairs and {self.effects:,} effects of {self.site} to {self.folder}."
        ]
        return "\n".join(lines + [f"Left out: {count:,} {what}." for what, count in self.left_out.items()])


def export(
    db: Database,
    out: StrPath,
    name: str = MAIN,
    site: str | None = None,
    min_cell_count: int = MIN_CELL_COUNT,
) -> Exported:
    """Write the results kept under `name` to the folder `out`, in OHDSI's results format."""
    _check(site, min_cell_count)
    adr_run, study_run = (published_run(db, step, name) for step in ("adr", "analysis"))
    fit, study = _only_row(db, "network_protocol", adr_run), _only_row(db, "study_protocol", study_run)
    if not fit and not study:
        raise InputError(_why_nothing(db, name, adr_run or study_run))

    terms = _frame(db, "network_term", adr_run)
    pairs, tallies, left_out = disclosure.release_pairs(
        _with_codes(_frame(db, "network_pair", adr_run), terms),
        _frame(db, "network_tally", adr_run),
        min_cell_count,
    )
    effects, effects_left_out = disclosure.release_effects(
        _frame(db, "study_effect", study_run), min_cell_count
    )
    if not fit and effects.empty and not any(effects_left_out.values()):
        raise InputError(
            f"The study {name} scored no reactions and estimated no effect, so it has nothing to share."
        )

    marks = _marks(db)
    database = marks | {
        "format_version": layout.FORMAT_VERSION,
        "study_name": f"study {name}",
        "study_id": digest(json.dumps([fit.get("settings"), study.get("settings")]).encode()),
        "min_cell_count": min_cell_count,
        "risk_days": json.loads(fit["settings"])["risk_days"] if fit else None,
        "false_discovery_rate": fit.get("false_discovery_rate"),
        "subjects": disclosure.rounded_count(fit["persons"], min_cell_count) if fit else None,
    }
    used = {(kind, code) for kind in (DRUG, REACTION) for code in pairs[f"{kind}_code"]}
    terms = terms.loc[[key in used for key in zip(terms["kind"], terms["code"], strict=True)]]
    tables = {
        layout.DATABASE: pd.DataFrame([database]),
        layout.TERM: terms.assign(concept_id=terms["standard_concept_id"].astype("Int64")),
        layout.BAND: pd.DataFrame(
            enumerate(band.description for band in BANDS), columns=["band_id", "description"]
        ),
        layout.PAIR: pairs,
        layout.TALLY: tallies,
        layout.COMPANION: disclosure.release_companions(
            _with_codes(_frame(db, "network_companion", adr_run), terms), pairs, min_cell_count
        ),
        layout.EFFECT: effects,
    }
    site = (
        " ".join(site.split())
        if site
        else "site " + (marks["mark_by_id"] or _digest_of(tallies, effects))[:7]
    )
    folder = _write(out, tables, site)
    counts = {what: count for what, count in (left_out | effects_left_out).items() if count}
    return Exported(folder, site, len(pairs), len(effects), counts)


def _check(site: str | None, min_cell_count: int) -> None:
    if site is not None and not _SITE_NAME.fullmatch(site):
        raise InputError(
            "A site's name starts with a letter, and has up to 50 letters, digits, spaces and . _ - ( )."
        )
    if min_cell_count not in _CELL_COUNTS:
        raise InputError(f"min_cell_count must be a whole number from 1 to {_CELL_COUNTS[-1]:,}.")


def _why_nothing(db: Database, name: str, run_id: int | None) -> str:
    if run_id is None:
        advice = choice_of_names(db, "adr", "analysis") or "Run `sequela run` or `sequela analyze` first."
        return f"No results are kept under the name {name}. {advice}"
    return (
        f"The results under the name {name} hold nothing to share. They need the default method, data enough "
        "to score reactions, and a run by this version of Sequela."
    )


def _only_row(db: Database, table: str, run_id: int | None) -> dict[str, Any]:
    rows = read_rows(db, table, run_id).to_pylist()
    return rows[0] if rows else {}


def _frame(db: Database, table: str, run_id: int | None) -> pd.DataFrame:
    return read_rows(db, table, run_id).to_pandas()


def _with_codes(rows: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    """With a shared code beside each column of concept ids."""
    for name in [each.removesuffix("_concept_id") for each in rows if each.endswith("_concept_id")]:
        codes = terms[terms["kind"] == name.removeprefix("other_")].set_index("concept_id")["code"]
        rows[f"{name}_code"] = rows[f"{name}_concept_id"].map(codes)
    return rows


def _marks(db: Database) -> dict[str, str | None]:
    """Digests that outlast new records. The one by date also outlasts new person ids."""
    persons = db.fetch("network/marks", persons=_PERSONS_PER_MARK).to_pylist()
    marks = {}
    for order in ("id", "date"):
        facts = sorted(
            f"{row['year_of_birth']} {row['first_drug']} {row['first_condition']}"
            for row in persons
            if row[f"is_first_by_{order}"]
        )
        is_varied = len(set(facts)) >= _LEAST_DIFFERENT_PERSONS
        marks[f"mark_by_{order}"] = digest(json.dumps(facts).encode()) if is_varied else None
    return marks


def _digest_of(*tables: pd.DataFrame) -> str:
    return digest(
        "".join(line for rows in tables for line in sorted(rows.to_csv(index=False).split())).encode()
    )


def _write(out: StrPath, tables: dict[str, pd.DataFrame], site: str) -> Path:
    folder = make_folder(out)
    with whole_files(folder) as drafts:
        for table, fields in layout.TABLES.items():
            rows = tables[table].assign(database_id=site)[[field.name for field in fields]]
            keys = [field.name for field in fields if field.is_key]
            write_sheet(drafts / f"{table}.csv", rows.sort_values(keys))
        write_sheet(drafts / layout.SPECIFICATION_FILE, layout.SPECIFICATION)
    return folder
