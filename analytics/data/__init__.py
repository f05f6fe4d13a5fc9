"""What every analysis needs of an AnnData: its values, columns and types, checks, and a record of steps."""

from analytics.data.checks import (
    require_among,
    require_between,
    require_complete,
    require_numeric,
    require_result,
    require_varying,
    unknown_name,
)
from analytics.data.columns import column, feature_types, frame, numeric_matrix, var_positions
from analytics.data.features import CATEGORICAL, DATE, NUMERIC, text_labels
from analytics.data.matrices import dense, matrix, set_matrix, working_copy
from analytics.data.patients import patient_groups
from analytics.data.steps import record_step, recorded_steps

__all__ = [
    "CATEGORICAL",
    "DATE",
    "NUMERIC",
    "column",
    "dense",
    "feature_types",
    "frame",
    "matrix",
    "numeric_matrix",
    "patient_groups",
    "record_step",
    "recorded_steps",
    "require_among",
    "require_between",
    "require_complete",
    "require_numeric",
    "require_result",
    "require_varying",
    "set_matrix",
    "text_labels",
    "unknown_name",
    "var_positions",
    "working_copy",
]
