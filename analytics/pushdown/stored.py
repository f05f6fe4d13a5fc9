"""The handle that `Connection.stored` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import pandas as pd

from analytics.comparison.features import described, of_flags
from analytics.comparison.significance import adjusted, rank_sum, welch
from analytics.data import require_among
from analytics.data.columns import Names
from analytics.modelling.thin_evidence import copies_per_patient
from analytics.pushdown import descriptions
from analytics.pushdown.contrasts import contrast_of, contrast_of_ranks, fetch_sums
from analytics.pushdown.groups import GroupedRows
from analytics.quality.metrics import stored_metrics
from analytics.survival.counts import greenwood_variance, risk_table, survival_from_counts
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.runs import require_published
from omop_adapter.schema.results.quality import FeatureQuality
from omop_adapter.store import StoredMatrix
from omop_adapter.store.matrix import is_flag

_MEMORY_MEGABYTES = 1_000


class Stored:
    """A published store, analysed where it lies. Results equal those of `sq.tl` on the same store in memory.

    `groupby` is a feature with few values, or "stratum". Rows without a group are left out.
    """

    def __init__(
        self, reading: Callable[[], AbstractContextManager[Database]], name: str, per: str | None
    ) -> None:
        self._reading, self._name = reading, name
        self._per = per
        with self._matrix() as matrix:
            self._per = matrix.per

    def __repr__(self) -> str:
        return f"<Store {self._name}, one row per {self._per}>"

    @contextmanager
    def _matrix(self) -> Iterator[StoredMatrix]:
        with self._reading() as db, db.memory_limited(_MEMORY_MEGABYTES):
            yield StoredMatrix.open(db, require_published(db, "store", self._name), self._per)

    def features(self) -> pd.DataFrame:
        """Each feature's description and number of stored `cells`, by name."""
        with self._matrix() as matrix:
            return pd.DataFrame(matrix.features()).set_index("name").drop(columns="run_id")

    def quality_metrics(self) -> pd.DataFrame:
        """Each feature's missing share and distribution, by name."""
        with self._matrix() as matrix:
            table = pd.DataFrame(stored_metrics(matrix), columns=list(FeatureQuality.model_fields))
            names = [feature["name"] for feature in matrix.features()]
        return table.set_index("name").loc[names].drop(columns=["run_id", "per"])

    def table_one(
        self,
        columns: Names = None,
        *,
        groupby: str | None = None,
        categorical: Names = None,
        nonnormal: Names = None,
    ) -> pd.DataFrame:
        """As `sq.tl.table_one`, for these features or all."""
        with self._matrix() as matrix:
            return descriptions.table_one(GroupedRows(matrix, groupby), columns, categorical, nonnormal)

    def rank_features_groups(
        self,
        groupby: str,
        columns: Names = None,
        *,
        num_cols_method: str = "t-test",
        correction_method: str = "benjamini-hochberg",
    ) -> pd.DataFrame:
        """Each group against the rest, as the table of `sq.tl.rank_features_groups_df`."""
        require_among("num_cols_method", num_cols_method, ("t-test", "t-test_overestim_var", "wilcoxon"))
        require_among("correction_method", correction_method, ("benjamini-hochberg", "bonferroni"))
        with self._matrix() as matrix, np.errstate(divide="ignore", invalid="ignore"):
            rows = GroupedRows(matrix, groupby)
            if len(rows.sizes) < 2:
                raise InputError(f"{groupby!r} is constant, so there is nothing to compare.")
            features = rows.chosen(columns)
            rows.stage_cells(features)
            sums = fetch_sums(rows, features)
            found = contrast_of(sums)
            if num_cols_method == "wilcoxon":
                test = rank_sum(contrast_of_ranks(rows, features), tie_correct=True)
            else:
                test = welch(found, overestimate=num_cols_method == "t-test_overestim_var")
            as_numbers, as_flags = described(found, test), of_flags(found, "g-test")
        flags = list(map(is_flag, features))
        results = {field: np.where(flags, as_flags[field], each) for field, each in as_numbers.items()}
        results["logfoldchanges"][:, sums["minimum"].min(axis=0) < 0] = np.nan
        names, tables = [feature["name"] for feature in features], []
        for at, group in enumerate(rows.sizes):
            table = pd.DataFrame(
                {"group": group, "names": names, **{key: each[at] for key, each in results.items()}}
            )
            table.insert(4, "pvals_adj", adjusted(results["pvals"][at], correction_method))
            tables.append(table.iloc[np.argsort(-np.abs(results["z"][at]).round(9), kind="stable")])
        return pd.concat(tables, ignore_index=True)

    def kaplan_meier(
        self,
        duration_col: str,
        event_col: str,
        *,
        groupby: str | None = None,
        missing: str = "raise",
        alpha: float = 0.05,
    ) -> dict[str, pd.DataFrame]:
        """Each group's curve, as `sq.pl.kaplan_meier` draws it. Intervals allow for repeated visits.

        Rows without a duration or event flag are refused, unless `missing` is "drop".
        """
        require_among("missing", missing, ("raise", "drop"))
        with self._matrix() as matrix:
            rows, db = GroupedRows(matrix, groupby), matrix.db
            durations, events = rows.values_of(duration_col), rows.values_of(event_col)
            db.materialize("work.timed_row", "pushdown/timed_rows", durations=durations, events=events)
            (flaws,) = db.fetch("pushdown/timed_flaws").to_pylist()
            if flaws["negative"] or flaws["not_flags"]:
                raise InputError(f"{duration_col!r} may not be negative, and {event_col!r} must be 0 or 1.")
            if flaws["missing"] and missing == "raise":
                raise InputError(
                    f"{flaws['missing']:,} rows lack {duration_col!r} or {event_col!r}. "
                    "Give missing='drop' to leave them out."
                )
            counts = db.fetch("pushdown/survival_counts").to_pandas()
        if counts.empty:
            raise InputError(f"No row has both {duration_col!r} and {event_col!r}.")
        return {list(rows.sizes)[at]: _curve(own, alpha) for at, own in counts.groupby("group_id")}


def _curve(counts: pd.DataFrame, alpha: float) -> pd.DataFrame:
    table = risk_table(counts)
    copies = copies_per_patient(table["at_risk"].iloc[0], counts["patients"].iloc[0])
    variance = np.maximum(counts["log_variance"].to_numpy(), copies * greenwood_variance(table))
    return survival_from_counts(
        counts, alpha=alpha, log_variance=variance, copies=counts["copies"].to_numpy()
    )
