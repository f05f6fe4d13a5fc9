"""Divides the rows of a stored matrix into groups, and stages the cells to be analysed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from sqlglot import exp

from analytics.data import unknown_name
from analytics.data.columns import Names, as_names
from analytics.data.groups import group_name
from omop_adapter.database import subquery
from omop_adapter.errors import InputError
from omop_adapter.store.matrix import FeatureRow, StoredMatrix

STRATUM, OVERALL = "stratum", "Overall"
MOST_GROUPS = 100


class GroupedRows:
    """Fills `work.row_group`. `sizes` has the rows of each group, by name and in order of `group_id`."""

    def __init__(self, matrix: StoredMatrix, groupby: str | None) -> None:
        self.matrix, self.db, self.groupby = matrix, matrix.db, groupby
        self._features = {feature["name"]: feature for feature in matrix.features()}
        if groupby is None:
            values = subquery("pushdown/feature_values", feature_id=0, absent=0.0, **matrix.parameters)
        elif groupby == STRATUM:
            values = subquery("pushdown/stratum_values", **matrix.parameters)
        else:
            values = self.values_of(groupby)
        self.db.materialize("work.row_group", "pushdown/grouped_rows", row_values=values)
        groups = self.db.fetch("pushdown/group_sizes", most=MOST_GROUPS).to_pylist()
        if not groups:
            raise InputError("This matrix has no strata. `sequela store` finds them, given enough rows.")
        if len(groups) > MOST_GROUPS:
            raise InputError(f"{groupby!r} has over {MOST_GROUPS} different values, too many for groups.")
        self.sizes: dict[str, int] = {
            OVERALL if groupby is None else group_name(each["value"]): each["row_count"] for each in groups
        }

    def feature(self, name: str) -> FeatureRow:
        if name not in self._features:
            raise unknown_name("feature", name, self._features)
        return self._features[name]

    def values_of(self, name: str) -> Any:
        """A query of one feature's value in every row."""
        feature = self.feature(name)
        absent = 0.0 if is_count(feature) else exp.null()
        parameters = {"feature_id": feature["feature_id"], "absent": absent, **self.matrix.parameters}
        return subquery("pushdown/feature_values", **parameters)

    def chosen(self, names: Names) -> list[FeatureRow]:
        """These features, or all, without the one that forms the groups."""
        wanted = self._features if names is None else as_names(names)
        features = [self.feature(name) for name in wanted if name != self.groupby]
        if not features:
            raise InputError("Choose at least one feature besides the one that forms the groups.")
        return features

    def stage_cells(self, features: Sequence[FeatureRow]) -> None:
        """Fill `work.group_cell`."""
        ids = pa.array([feature["feature_id"] for feature in features], pa.int64())
        self.db.upload(
            "work.chosen_feature", pa.table({"feature_id": ids, "is_count": list(map(is_count, features))})
        )
        self.db.materialize("work.group_cell", "pushdown/group_cells", **self.matrix.parameters)


def is_count(feature: FeatureRow) -> bool:
    """Whether a row without a cell holds zero."""
    return feature["absent_means"] == "zero"
