"""The route in memory that the quality metrics from SQL are checked against."""

import pandas as pd

from analytics.data import dense
from analytics.distribution import sufficient_statistics
from analytics.quality.metrics import finish


def quality_metrics(adata):
    absent_means = adata.var.get("absent_means", ["missing"] * adata.n_vars)
    rows = [
        finish(sufficient_statistics(column), adata.n_obs, absent == "zero")
        for column, absent in zip(dense(adata.X).T, absent_means, strict=True)
    ]
    return pd.DataFrame(rows, index=adata.var_names)
