"""Each group against the rest, from sums in SQL, as `contrast` gives it in memory."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analytics.comparison.contrasts import Contrast, Side, deviance_of
from analytics.pushdown.groups import GroupedRows, is_count
from omop_adapter.database import Name
from omop_adapter.store.matrix import FeatureRow

# Each column of `sql/pushdown/group_sums.sql`, as groups by features.
Sums = dict[str, np.ndarray]


def contrast_of_ranks(rows: GroupedRows, features: Sequence[FeatureRow]) -> Contrast:
    """The contrast of the ranks of the staged cells."""
    rows.db.materialize("work.ranked_cell", "pushdown/ranked_cells", row_count=sum(rows.sizes.values()))
    return contrast_of(fetch_sums(rows, features, "work.ranked_cell"))


def fetch_sums(rows: GroupedRows, features: Sequence[FeatureRow], cells: str = "work.group_cell") -> Sums:
    """The sums of a table of cells, which holds these features and no others."""
    db = rows.db
    db.materialize("work.patient_rows", "pushdown/patient_rows")
    found = db.fetch("pushdown/group_sums", group_cells=Name(cells)).to_pandas()
    columns = pd.Index([feature["feature_id"] for feature in features]).get_indexer(found.pop("feature_id"))
    groups = found.pop("group_id").to_numpy(int)
    sums = {name: np.zeros((len(rows.sizes), len(features))) for name in found}
    for name, table in sums.items():
        table[groups, columns] = found[name].astype(float).fillna(0)
    counted = np.array([is_count(feature) for feature in features])
    for name, values in db.fetch("pushdown/row_sums").to_pandas().drop(columns="group_id").items():
        sums[name][:, counted] = values.to_numpy(float)[:, None]
    # The least stored value of a count is not its least, unless every row has one.
    sums["lowest"][:, counted & (sums["nonzero"] < sums["n"]).any(axis=0)] = 0
    return sums


def contrast_of(sums: Sums) -> Contrast:
    others = {name: table.sum(axis=0) - table for name, table in sums.items()}
    other_patients = sums["patient_share"].sum(axis=0).round() - sums["only_here"]
    shift = sums["shift"][sums["n"].argmax(axis=0), np.arange(sums["n"].shape[1])]
    group, rest = _side(sums, sums["patients"], shift), _side(others, other_patients, shift)
    return Contrast.clustered(group, rest, _clustered_variance(sums, others))


def _side(sums: Sums, patients: np.ndarray, shift: np.ndarray) -> Side:
    deviance = deviance_of(sums["n"], sums["s"], sums["squares"])
    return Side(sums["n"], sums["s"] / sums["n"] + shift, deviance, sums["nonzero"], sums["lowest"], patients)


def _clustered_variance(sums: Sums, others: Sums) -> np.ndarray:
    """The sum of squares of each patient's share in the difference: a s + b n + c all_s + d all_n."""
    c, d = -1 / others["n"], others["s"] / others["n"] ** 2
    a, b = 1 / sums["n"] - c, -sums["s"] / sums["n"] ** 2 - d
    within = a * a * sums["s_s"] + 2 * a * b * sums["s_n"] + b * b * sums["n_n"]
    mixed = a * (c * sums["s_all_s"] + d * sums["s_all_n"]) + b * (c * sums["n_all_s"] + d * sums["n_all_n"])
    # Over all groups, s adds up to all_s and n to all_n.
    all_s_s, all_s_n, all_n_n = (sums[name].sum(axis=0) for name in ("s_all_s", "s_all_n", "n_all_n"))
    return within + 2 * mixed + c * c * all_s_s + 2 * c * d * all_s_n + d * d * all_n_n
