"""Reads and checks sites' exports, and keeps one of each site."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dst.adr.synthesis import disclosure
from dst.adr.synthesis.bands import BANDS
from dst.adr.synthesis.protocol import digest
from dst.adr.synthesis.terms import DRUG, REACTION
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source, walk
from omop_adapter.files.tabular import Column, Kind, TableFile, read_table
from sequela.network import layout
from sequela.network.sheets import read_text

MOST_EXPORTS = 200
_KINDS = {"varchar": Kind.VERBATIM, "int": Kind.INTEGER, "bigint": Kind.INTEGER, "float": Kind.NUMBER}
_PAIR = ["drug_code", "reaction_code"]
_SHARE_TOLERANCE = 0.06
_MOST_EPISODES = 10**9
# The bands are the format's own, so their table is only for people.
_READ = [table for table in layout.TABLES if table != layout.BAND]


@dataclass(frozen=True, eq=False)
class Export:
    place: str
    tables: dict[str, pd.DataFrame]

    @cached_property
    def about(self) -> dict[str, Any]:
        row = self.tables[layout.DATABASE].iloc[0]
        return {name: None if pd.isna(value) else value for name, value in row.items()}

    @property
    def site(self) -> str:
        return self.about["database_id"]

    @cached_property
    def content(self) -> str | None:
        """A digest of its counts and estimates, if it has any."""
        parts = [
            self.tables[name].drop(columns=["database_id", "line"]) for name in (layout.TALLY, layout.EFFECT)
        ]
        return (
            digest("".join(part.to_csv(index=False) for part in parts).encode())
            if any(map(len, parts))
            else None
        )

    @property
    def identities(self) -> set[str]:
        """Exports that share any of these are of one site."""
        marks = [self.about["mark_by_id"], self.about["mark_by_date"], self.content]
        return {f"site {self.site.casefold()}", *filter(None, marks)}

    @property
    def size(self) -> tuple[int, int, float]:
        """An export holds no date, so of two from one site the larger is taken to be the later."""
        episodes, errors = self.tables[layout.TALLY]["episodes"], self.tables[layout.EFFECT]["standard_error"]
        return self.about["subjects"] or 0, int(episodes.clip(lower=0).sum()), float((errors**-2).sum())


def read_exports(paths: Sequence[Path]) -> tuple[list[Export], list[str]]:
    """One export of each site, in order of name, and a sentence on each that was passed over."""
    found = [each for path in paths for each in _folders(path)]
    if len(found) > MOST_EXPORTS:
        raise InputError(f"There are {len(found):,} exports, and at most {MOST_EXPORTS} can be pooled.")
    exports = [_read(place, files) for place, files in found]
    for export in exports[1:]:
        _require_same_study(exports[0], export)

    kept, notes = [], []
    keeper_of: dict[str, Export] = {}
    for export in sorted(
        exports, key=lambda each: ([-part for part in each.size], each.site, each.content or "")
    ):
        keeper = next((keeper_of[each] for each in sorted(export.identities) if each in keeper_of), export)
        keeper_of = dict.fromkeys(export.identities, keeper) | keeper_of
        if keeper is export:
            kept.append(export)
        elif keeper.content == export.content:
            notes.append(f"{export.place} repeats {keeper.place}, and counts once.")
        else:
            notes.append(
                f"{export.place} was passed over: {keeper.place} is of the same site, and holds no less."
            )
    return sorted(kept, key=lambda each: each.site), notes


def _folders(path: Path) -> Iterator[tuple[str, dict[str, Source]]]:
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for source in walk(path):
        if (table := Path(source.filename).stem.lower()) in _READ:
            place = str(Path(source.name).parent)
            if folders[place].setdefault(table, source) is not source:
                raise InputError(f"{place} holds {table} twice. Remove one of the files.")
    if not folders:
        raise InputError(
            f"{path} holds no export. Give the folder that `sequela export` wrote, or a zip of it."
        )
    yield from folders.items()


def _read(place: str, files: dict[str, Source]) -> Export:
    if layout.DATABASE in files:
        _require_known_format(files[layout.DATABASE])
    if missing := [table for table in _READ if table not in files]:
        raise InputError(
            f"{place} lacks {missing[0]}.csv. Give the whole folder that `sequela export` wrote."
        )
    tables = {table: _read_table(files[table], layout.TABLES[table]) for table in _READ}
    export = Export(place, tables)
    if len(tables[layout.DATABASE]) != 1:
        raise InputError(
            f"{files[layout.DATABASE].name}: must have one row. Keep each site in a folder of its own."
        )
    for table, flawed, cause in _flaws(export):
        _refuse(files[table], tables[table], flawed, cause)
    return export


def _require_known_format(source: Source) -> None:
    column = Column("format_version", Kind.INTEGER, required=True)
    for version in set(read_table(source, [column])[column.name].to_pylist()) - {layout.FORMAT_VERSION}:
        advice = "Update Sequela." if version > layout.FORMAT_VERSION else "Ask the site to export again."
        raise InputError(
            f"{source.name}: is in format {version}, and this Sequela reads "
            f"format {layout.FORMAT_VERSION}. {advice}"
        )


def _read_table(source: Source, fields: Sequence[layout.Field]) -> pd.DataFrame:
    columns = [Column(each.name, _KINDS[each.data_type], required=each.is_required) for each in fields]
    rows = read_table(TableFile(source, columns), columns, line_column="line").to_pandas()
    for field in fields:
        if field.data_type == "varchar":
            rows[field.name] = rows[field.name].map(read_text, na_action="ignore")
        if field.allowed:
            fits, words = _are_allowed(rows[field.name], field.allowed)
            _refuse(source, rows, rows[field.name].notna() & ~fits, f"{field.name} must be {words}")
    keys = [field.name for field in fields if field.is_key]
    _refuse(source, rows, rows.duplicated(keys), "repeats an earlier row")
    return rows.sort_values(keys, ignore_index=True)


def _are_allowed(values: pd.Series, allowed: str) -> tuple[pd.Series, str]:
    least, _, most = allowed.partition("..")
    if most:
        return values.between(int(least), int(most)), f"from {least} to {most}"
    return values.isin(allowed.split("|")), allowed.replace("|", " or ")


def _flaws(export: Export) -> Iterator[tuple[str, pd.Series, str]]:
    """Tables, their rows that do not fit the others, and why."""
    database, terms, pairs, tallies, companions, effects = (export.tables[table] for table in _READ)
    for table, rows in export.tables.items():
        yield table, rows["database_id"] != export.site, f"is of another site than {layout.DATABASE}.csv"
    for kind in (DRUG, REACTION):
        is_known = pairs[f"{kind}_code"].isin(terms["code"][terms["kind"] == kind])
        yield layout.PAIR, ~is_known, f"{kind}_code is not in {layout.TERM}.csv"
    is_known = companions[["drug_code", "other_drug_code"]].isin(set(pairs["drug_code"])).all(axis=1)
    yield layout.COMPANION, ~is_known, f"names a drug that is not in {layout.PAIR}.csv"
    rate = database["false_discovery_rate"]
    is_set = database["risk_days"].notna() & rate.between(0, 1, "neither")
    yield (
        layout.DATABASE,
        ~is_set & (not pairs.empty),
        "needs risk_days, and a false_discovery_rate between 0 and 1",
    )

    hidden = -export.about["min_cell_count"]
    is_count = tallies["episodes"].between(0, _MOST_EPISODES) | (
        (tallies["episodes"] == hidden) & (hidden < -1)
    )
    yield layout.TALLY, ~is_count, f"episodes must be a count, or {hidden} where it is hidden"
    yield layout.TALLY, ~tallies["band_id"].isin(range(len(BANDS))), f"band_id is not in {layout.BAND}.csv"
    counted = pairs["status"] == disclosure.COUNTED
    pair_keys, tally_keys = (pd.MultiIndex.from_frame(rows[_PAIR]) for rows in (pairs, tallies))
    is_paired = pd.Series(tally_keys.isin(pair_keys[counted]))
    yield layout.TALLY, ~is_paired, f"is of no counted pair in {layout.PAIR}.csv"
    shares = (
        tallies.groupby(_PAIR)["expected_per_million"]
        .agg(["size", "sum"])
        .reindex(pair_keys)
        .set_axis(pairs.index)
    )
    yield (
        layout.PAIR,
        counted & (shares["size"] != len(BANDS)),
        f"lacks some of its rows in {layout.TALLY}.csv",
    )
    is_off = (shares["sum"] / disclosure.MILLION - 1).abs() > _SHARE_TOLERANCE
    yield layout.PAIR, is_off, f"its shares in {layout.TALLY}.csv do not sum to a million"
    yield layout.EFFECT, ~(effects["standard_error"] > 0), "standard_error must be above 0"


def _refuse(source: Source, rows: pd.DataFrame, flawed: pd.Series, cause: str) -> None:
    if flawed.any():
        raise InputError(f"{source.name}, line {rows['line'][flawed].min()}: {cause}")


def _require_same_study(first: Export, other: Export) -> None:
    names = [each.about["study_name"] for each in (first, other)]
    if names[0] != names[1]:
        raise InputError(
            f"{first.place} is of {names[0]} and {other.place} of {names[1]}. Pool one study at a time."
        )
    if first.about["study_id"] != other.about["study_id"]:
        raise InputError(
            f"{first.place} and {other.place} are of different studies of one name: their "
            "settings, lists, cohorts or steps differ. Run one study file at every site."
        )
