"""Read one OMOP file as rows of its CDM table, accounting for every record."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.errors import InputError
from omop_adapter.files.layout import name_key
from omop_adapter.files.sources import Source
from omop_adapter.files.tabular import Batch, TableFile
from omop_adapter.loading.rules import TableRules
from omop_adapter.loading.vocabulary import as_athena_spells
from omop_adapter.record_counts import LoadLedger
from omop_adapter.schema.cdm import VOCABULARY_TABLES

log = logging.getLogger("sequela.load")

# With this many records and none good, the fault lies with the file.
_ALL_BAD_RECORDS = 3


class CdmFile:
    """A file of one CDM table, whose header has been checked."""

    def __init__(self, source: Source, rules: TableRules) -> None:
        self.rules = rules
        self.table_file = file = TableFile(source, rules.columns.values())
        # Athena writes tabs and no quoting, so a quote in it is part of a name.
        has_bare_tabs = file.layout and file.layout.separator == "\t" and not file.layout.quoted_header
        if has_bare_tabs and rules.name in VOCABULARY_TABLES:
            file.ignore_quotes()
        if file.is_bare:
            return
        absent = [group[0].name for group in rules.needed_in_header if not any(map(file.has, group))]
        if absent:
            raise InputError(
                f"{source.name}: the header has no column named {', '.join(absent)}, "
                f"which {rules.name.upper()} needs"
            )
        file.select(list(rules.columns.values()))
        known = {key for column in rules.columns.values() for key in column.keys} | {""}
        if unknown := [name for name in file.names if name_key(name) not in known]:
            log.warning(
                "%s: columns that are not in CDM 5.4 are left out: %s", source.name, ", ".join(unknown)
            )

    def batches(self, ledger: LoadLedger) -> Iterator[Batch]:
        """The rows to keep. The others go to the ledger."""
        file = self.table_file
        kept = refused = 0
        first_fault = ""
        for batch in () if file.is_bare else file.batches():
            is_vocabulary = self.rules.name in VOCABULARY_TABLES
            batch = as_athena_spells(batch, file.habits) if is_vocabulary else self._dated(batch)
            if batch.refused and not first_fault:
                line = min(batch.refused)
                first_fault = f"{file.place(line)}: {batch.refused[line]}"
            kept, refused = kept + batch.rows.num_rows, refused + len(batch.refused)
            self.set_aside(ledger, batch.refused)
            yield batch
        if not kept and refused >= _ALL_BAD_RECORDS:
            raise InputError(
                f"{file.source.name}: none of its {refused:,} records can be read; {first_fault}"
            )
        ledger.count(file.source.name, self.rules.name, read=kept + refused)

    def set_aside(self, ledger: LoadLedger, reasons: Mapping[int, str]) -> None:
        lines = sorted(reasons)
        records = {
            "source": pa.repeat(self.table_file.source.name, len(lines)),
            "record_type": pa.repeat(self.rules.name, len(lines)),
            "place": [self.table_file.place(line) for line in lines],
            "reason": [reasons[line] for line in lines],
        }
        ledger.set_aside(pa.table(records))

    def _dated(self, batch: Batch) -> Batch:
        """Fill each date from its datetime, and refuse the facts that have neither."""
        columns = dict(zip(batch.rows.column_names, batch.rows.columns, strict=True))
        for name in batch.rows.column_names:
            date = name.removesuffix("time")
            if date != name and date in self.rules.columns:
                from_datetime = columns[name].cast(pa.date32())
                columns[date] = pc.coalesce(columns.get(date, from_datetime), from_datetime)
        completed = Batch(pa.table(columns), batch.lines, batch.refused)
        if not self.rules.date or not columns[self.rules.date].null_count:
            return completed
        undated = pc.indices_nonzero(columns[self.rules.date].is_null()).to_pylist()
        return completed.refusing(dict.fromkeys(undated, f"{self.rules.date} is missing"))
