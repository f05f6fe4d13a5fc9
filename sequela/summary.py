"""What a command did, for the caller and the terminal."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from sequela.report.formats import Row, coverage, rate_ratio

if TYPE_CHECKING:
    from omop_adapter.readiness import Finding

_NAMES_SHOWN = 5


class _Printable:
    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=110, force_jupyter=False).print(self)
        return text.getvalue()


@dataclass(repr=False)
class Summary(_Printable):
    run_id: int
    name: str
    """The name that the results are published under."""
    records: list[Row] = field(default_factory=list)
    """Per `record_type`: `read`, `kept` and `set_aside`."""
    reasons: list[Row] = field(default_factory=list)
    """The commonest reasons for setting records aside, with their number of `records`."""
    ignored_files: list[str] = field(default_factory=list)
    integrity: list[Row] = field(default_factory=list)
    steps: list[Row] = field(default_factory=list)
    """Per `step`: whether it was `done`, its `outcome` in words, and `seconds`."""
    signals: list[Row] = field(default_factory=list)
    """The leading signals."""
    nearest: list[Row] = field(default_factory=list)
    """If there is no signal, the pairs with the most support."""
    knowledge: list[Row] = field(default_factory=list)
    """Per `source` of leaflets, controls or opinions: `pairs_read`, `pairs_matched` and some `unmatched`."""
    report: Path | None = None

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        if self.records:
            totals = {kind: sum(row[kind] for row in self.records) for kind in ("read", "kept", "set_aside")}
            rows = [*(row for row in self.records if row["read"]), {"record_type": "All"} | totals]
            yield as_table(rows, record_type="Records", read="Read", kept="Kept", set_aside="Set aside")
        if self.reasons:
            yield as_table(self.reasons, reason="Set aside because (see rejected_record)", records="Records")
        if self.integrity:
            yield as_table(self.integrity, table_name="Kept, but flawed", row_count="Rows", finding="")
        if self.ignored_files:
            names = ", ".join(Path(name).name for name in self.ignored_files[:_NAMES_SHOWN])
            more = len(self.ignored_files) - _NAMES_SHOWN
            yield Text(f"Not OMOP or FHIR, so not read: {names}" + (f" and {more} more" if more > 0 else ""))
        steps = [
            row | {"outcome": ("" if row["done"] else "Skipped. ") + row["outcome"]} for row in self.steps
        ]
        yield as_table(steps, step="Step", seconds="Seconds", outcome="Outcome")
        if pairs := self.signals or self.nearest:
            heading = "Leading signals" if self.signals else "No signal; nearest"
            columns = {"drug_name": heading, "reaction_name": "Reaction", "cases": "Cases"}
            shown = [pair | {"rate_ratio": rate_ratio(pair)} for pair in pairs]
            yield as_table(shown, **columns, rate_ratio="Rate ratio", probability="Probability")
            for pair in pairs:
                if rivals := pair.get("inseparable_from"):
                    yield Text(f"{pair['drug_name']} and {pair['reaction_name']}: confounded by {rivals}.")
        for source in self.knowledge:
            if source["pairs_matched"] < source["pairs_read"]:
                yield Text(coverage(source))
        if self.report:
            yield Text(f"Report: {self.report}")


@dataclass(repr=False)
class Readiness(_Printable):
    findings: list[Finding]

    @property
    def ready(self) -> bool:
        """Whether a run would finish."""
        return all(finding.verdict != "fails" for finding in self.findings)

    def __rich_console__(self, *_: object) -> Iterator[RenderableType]:
        rows = [
            asdict(each) | {"found": f"{each.found}\nTo fix: {each.remedy}" if each.remedy else each.found}
            for each in self.findings
        ]
        yield as_table(rows, subject="Check", verdict="", found="Found")
        yield Text("Ready to run." if self.ready else "Not ready: fix what fails.")


def as_table(rows: Sequence[Row], /, **headings: str) -> Table:
    """The named fields of some rows. Cells are plain text, never markup."""
    numeric = {key: any(isinstance(row[key], int | float) for row in rows) for key in headings}
    columns = (
        Column(heading, justify="right" if numeric[key] else "left") for key, heading in headings.items()
    )
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(_cell(row[key])) for key in headings))
    return table


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else value or ""
