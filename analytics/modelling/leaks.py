"""Ways in which an outcome reaches the model that is to predict it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import dense, recorded_steps, var_positions
from analytics.data.alterations import mask_key
from analytics.data.checks import listed
from analytics.data.columnwise import read_columns
from analytics.data.row_order import RowOrder
from analytics.distribution import mid_ranks
from analytics.modelling.rows import warn
from analytics.pp.fitting import MODEL_IMPUTERS
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_AUC = 0.99
# Among fewer rows with each outcome, some feature parts them by chance.
_LEAST_ROWS, _SAMPLE_ROWS = 20, 500


def refuse_shared_patients(patients: np.ndarray, is_training: np.ndarray, split_key: str | None) -> None:
    if shared := len(np.intersect1d(patients[is_training], patients[~is_training])):
        raise InputError(
            f"{shared:,} patients are on both sides of obs[{split_key!r}], which flatters any model. "
            "Split with sq.pp.split_by_patient."
        )


def imputer_that_saw(adata: AnnData, outcome: str, layer: str | None) -> str | None:
    """An imputer that predicts from every feature has written the outcome into the gaps that it filled."""
    if outcome not in adata.var_names or mask_key(layer) not in adata.layers:
        return None
    imputers = (each for each in recorded_steps(adata) if each["step"] in MODEL_IMPUTERS)
    return next((each["step"] for each in imputers if each["settings"]["layer"] == layer), None)


def refuse_imputed_from(adata: AnnData, outcome: str, features: Sequence[str], layer: str | None) -> None:
    imputer = imputer_that_saw(adata, outcome, layer)
    if imputer and adata.layers[mask_key(layer)][:, var_positions(adata, features)].sum():
        raise InputError(
            f"{imputer} filled gaps in the features with the help of {outcome!r}. Predict before "
            "imputing, since gaps are allowed here, or keep the outcome in obs with columns_obs_only=."
        )


def with_plain_fills(
    adata: AnnData, values: Any, features: pd.Index, layer: str | None, order: RowOrder
) -> Any:
    """These features, which are in `order`, with the mean of their measured values for each imputed one."""
    mask = order.arranged(adata.layers[mask_key(layer)][:, var_positions(adata, features)])
    if not mask.sum():
        return values
    measured = np.ma.masked_array(dense(values), dense(mask))
    return np.where(measured.mask, measured.mean(axis=0).filled(0), measured.data)


def refuse_stand_ins(
    values: Any, names: Sequence[str], truth: np.ndarray, outcome: str, only_warn: bool
) -> None:
    """No feature all but equals the outcome, by its values or by where it has none."""
    random = np.random.default_rng(0)
    cases, others = (random.permutation(np.flatnonzero(truth == each))[:_SAMPLE_ROWS] for each in (1, 0))
    if min(len(cases), len(others)) < _LEAST_ROWS:
        return

    def gives_away(cells: np.ndarray) -> bool:
        ranks = mid_ranks(np.nan_to_num(cells, nan=np.inf))[: len(cases)]
        auc = (ranks.mean() - (len(cases) + 1) / 2) / len(others)
        return max(auc, 1 - auc) >= _MOST_AUC

    columns = read_columns(values[np.concatenate([cases, others])], range(len(names)))
    if stand_ins := [name for name, cells in zip(names, columns, strict=True) if gives_away(cells)]:
        finding = (
            f"{listed(stand_ins)} alone tells {outcome!r} (AUC of {_MOST_AUC} or more), "
            "so it was probably recorded with or after it."
        )
        if not only_warn:
            raise InputError(f"{finding} Name the features that were known beforehand in features=.")
        warn(finding)
