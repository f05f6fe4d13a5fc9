"""Load OMOP files into the CDM, one data set and one table at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa
from sqlglot import exp

from omop_adapter.database import Database, Name
from omop_adapter.errors import InputError
from omop_adapter.files.sources import Source
from omop_adapter.loading.identity import refuse_other_people
from omop_adapter.loading.reading import CdmFile
from omop_adapter.loading.recognition import recognise
from omop_adapter.loading.rules import rules_for
from omop_adapter.loading.vocabulary import refuse_another_release
from omop_adapter.progress import step
from omop_adapter.record_counts import LoadLedger
from omop_adapter.schema.cdm import CDM_TABLES

_STAGED = "work.staged"
_PLACE_COLUMNS = [("file_number", pa.int64()), ("line_number", pa.int64())]
# These are compared with what is present, and go first so that the wrong data set is refused at once.
_CHECKED_TABLES = ("person", "vocabulary")

DataSet = dict[str, list[CdmFile]]


def load_omop(
    db: Database, sources: Iterable[Source], ledger: LoadLedger, *, replace: bool = False
) -> set[str]:
    """Add the sources' rows to the CDM, and return the names of the tables that they supply.

    A row replaces those of earlier loads that have its key and person. Each folder or archive counts as
    a load of its own. With `replace`, the supplied tables are emptied first.
    """
    data_sets = _open_data_sets(sources)
    supplied = {table for data_set in data_sets for table in data_set}
    to_empty = set(supplied) if replace else set()
    tables = [
        data_set[table]
        for data_set in data_sets
        for table in sorted(data_set, key=lambda table: (table not in _CHECKED_TABLES, table))
    ]
    with step("Loading OMOP tables", total=len(tables)) as advance:
        for files in tables:
            _load_table(db, files, ledger, to_empty)
            to_empty.discard(files[0].rules.name)
            advance(1)
    return supplied


def _open_data_sets(sources: Iterable[Source]) -> list[DataSet]:
    """Check every header before any row is loaded."""
    found: dict[tuple[str, ...], DataSet] = defaultdict(lambda: defaultdict(list))
    for source in sources:
        if not (match := recognise(source)):
            raise InputError(f"{source.name}: is not a table of the OMOP CDM")
        found[match.data_set][match.table].append(CdmFile(source, rules_for(match.table)))
    for data_set in found.values():
        habits = [file.table_file.habits for files in data_set.values() for file in files]
        for each in habits:
            each.neighbours = habits
    return list(found.values())


def _load_table(db: Database, files: Sequence[CdmFile], ledger: LoadLedger, to_empty: set[str]) -> None:
    rules = files[0].rules
    table = f"cdm.{rules.name}"
    is_staged = len(files) > 1 or rules.name in _CHECKED_TABLES
    if is_staged:
        _stage(db, files, ledger)
    if rules.name == "person":
        refuse_other_people(db, files[0].table_file.source.name, to_empty)
    if rules.name == "vocabulary" and "vocabulary" not in to_empty:
        refuse_another_release(db, files[0].table_file.source.name)
    if rules.name in to_empty:
        db.execute("load/empty_table", target=Name(table), record_type=rules.name, run_id=ledger.run_id)

    if db.scalar("load/has_rows", target=Name(table)):
        if not is_staged:
            _stage(db, files, ledger)
        db.execute(
            "load/delete_superseded", target=Name(table), same_key=_equal("present", "staged", rules.key)
        )
    elif not is_staged:
        # Nothing can clash, so the rows go straight in.
        for batch in files[0].batches(ledger):
            db.append(table, batch.rows)
        db.analyze(table)
        return
    db.insert(table, exp.select(*map(exp.column, rules.columns)).from_(_STAGED))
    db.drop(_STAGED)


def _stage(db: Database, files: Sequence[CdmFile], ledger: LoadLedger) -> None:
    schema = pa.schema([*CDM_TABLES[files[0].rules.name].arrow_schema(), *_PLACE_COLUMNS])
    db.upload(_STAGED, schema.empty_table())
    for number, file in enumerate(files):
        for batch in file.batches(ledger):
            rows = batch.rows.append_column("file_number", pa.repeat(number, len(batch.lines)))
            db.append(_STAGED, rows.append_column("line_number", [batch.lines]))
    db.analyze(_STAGED)
    if len(files) > 1:
        _set_aside_repeats(db, files, ledger)


def _set_aside_repeats(db: Database, files: Sequence[CdmFile], ledger: LoadLedger) -> None:
    """A table that is given twice, say as CSV and as Parquet, must not double."""
    rules = files[0].rules
    same_values = [
        exp.NullSafeEQ(this=exp.column(name, "earlier"), expression=exp.column(name, "staged"))
        for name in rules.columns
        if name not in rules.key
    ]
    same_row = exp.and_(_equal("earlier", "staged", rules.key), *same_values)
    db.materialize("work.repeated", "load/repeated_rows", same_row=same_row)
    for batch in db.stream("load/repeated_places"):
        reasons: dict[int, dict[int, str]] = defaultdict(dict)
        for row in batch.to_pylist():
            original = files[row["earlier_file_number"]].table_file.source
            reasons[row["file_number"]][row["line_number"]] = f"repeats a row of {original.filename}"
        for number, by_line in reasons.items():
            files[number].set_aside(ledger, by_line)
    db.execute("load/delete_repeated")


def _equal(left: str, right: str, columns: Sequence[str]) -> exp.Condition:
    return exp.and_(*(exp.column(name, left).eq(exp.column(name, right)) for name in columns))
