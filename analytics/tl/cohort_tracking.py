"""Follows a cohort through the steps that select it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from analytics.comparison.table_one import format_table_one
from analytics.data import frame, unknown_name
from analytics.data.columns import PATIENT_KEY, Names
from analytics.tl.cohort_tables import categorical_columns, described_columns, table_one
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


class CohortTracker:
    """Call it with the table after each step, to see who was lost and how the cohort changed.

    tracker = sq.tl.CohortTracker(adata, columns=["age", "race"])
    tracker(adata, label="All visits")
    tracker(adata[is_adult], label="Adults", operations_done="Age 18 or more")
    tracker.plot_flowchart()
    """

    def __init__(self, adata: AnnData, columns: Names = None, categorical: Names = None) -> None:
        self.columns = described_columns(adata, columns)
        self.categorical = categorical_columns(adata, frame(adata, self.columns), categorical)
        self._steps: list[dict[str, Any]] = []
        self._tables: list[pd.DataFrame] = []

    def __call__(
        self,
        adata: AnnData,
        label: str | None = None,
        operations_done: str | None = None,
        parent: str | int | None = None,
    ) -> None:
        """Add a step that follows the last, or branches from the `parent` of this label or number."""
        source = self._position(parent)
        self._tables.append(table_one(adata, self.columns, categorical=self.categorical))
        self._steps.append(
            {
                "label": label or f"Cohort {len(self._steps)}",
                "operations_done": operations_done or "",
                "rows": adata.n_obs,
                "patients": adata.obs[PATIENT_KEY].nunique() if PATIENT_KEY in adata.obs else None,
                "excluded": self._steps[source]["rows"] - adata.n_obs if self._steps else 0,
                "parent": source,
            }
        )

    def _position(self, parent: str | int | None) -> int:
        known = {key: at for at, step in enumerate(self._steps) for key in (at, step["label"])}
        if parent is not None and parent not in known:
            raise unknown_name("step", parent, [step["label"] for step in self._steps])
        return known.get(parent, len(self._steps) - 1)

    @property
    def tracked_steps(self) -> int:
        """How many steps there have been."""
        return len(self._steps)

    @property
    def tracked_tables(self) -> list[pd.DataFrame]:
        """Table one after each step, as it is printed."""
        return [format_table_one(table) for table in self._tables]

    @property
    def flow(self) -> pd.DataFrame:
        """Each step's label, what was done, the rows and patients left, and those excluded from `parent`."""
        if not self._steps:
            raise InputError("No step has been tracked. Call tracker(adata, label=...) first.")
        return pd.DataFrame(self._steps)

    @property
    def statistics(self) -> pd.DataFrame:
        """The rows of `table_one` for every `step`, whose label is the `group`."""
        steps = enumerate(zip(self._tables, self.flow["label"], strict=True))
        return pd.concat(
            [table.assign(step=at, group=label) for at, (table, label) in steps], ignore_index=True
        )

    def plot_flowchart(self, **options: Any) -> Any:
        """The flow diagram. Options are those of `sq.pl.cohort_flowchart`."""
        from analytics.pl.cohorts import cohort_flowchart

        return cohort_flowchart(self, **options)

    def plot_cohort_barplot(self, **options: Any) -> Any:
        """The make-up of the cohort at each step. Options are those of `sq.pl.cohort_barplot`."""
        from analytics.pl.cohorts import cohort_barplot

        return cohort_barplot(self, **options)
