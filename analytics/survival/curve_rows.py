"""The rows that a survival curve or a log-rank test is computed from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import record_step
from analytics.data.patients import PatientKey
from analytics.modelling.rows import group_labels, model_rows
from analytics.survival.lifetimes import Lifetimes

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_GROUPS = 200


class CurveRows:
    """`weights` and `entry` are each a column's name, an array or None."""

    def __init__(
        self,
        adata: AnnData,
        duration_col: str,
        event_col: str | None,
        weights: Any,
        entry: Any,
        layer: str | None,
        missing: str,
        patient_key: PatientKey,
        groupby: str | None = None,
    ) -> None:
        given = {"weights": weights, "entry": entry}
        arrays = {role: each for role, each in given.items() if not isinstance(each, str | None)}
        weights_col, entry_col = (role if role in arrays else each for role, each in given.items())
        rows = model_rows(
            adata,
            [duration_col, event_col, groupby, weights_col, entry_col],
            layer=layer,
            missing=missing,
            patient_key=patient_key,
            arrays=arrays,
            outcomes=[duration_col, event_col],
        )
        self.lives, self.is_kept = (
            Lifetimes.of(rows, duration_col, event_col, weights_col, entry_col),
            rows.is_kept,
        )
        self._adata, self._labels = adata, rows.table.get(groupby)
        self._settings: dict[str, Any] = {
            "duration_col": duration_col,
            "event_col": event_col,
            "groupby": groupby,
        }
        self._settings |= {"patient_key": patient_key, "dropped": rows.dropped}

    def groups(self) -> dict[str, Any]:
        """The positions of each group's rows, by its name."""
        codes, names = group_labels(self._labels, _MOST_GROUPS)
        return {name: np.flatnonzero(codes == at) for at, name in enumerate(names)}

    def record(self, step: str, **settings: Any) -> None:
        record_step(self._adata, step, **self._settings, **settings)
