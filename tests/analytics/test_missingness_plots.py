import numpy as np
from anndata import AnnData

from analytics import pl


def test_a_wide_matrix_shows_the_range_of_missingness_and_bars_the_worst():
    adata = AnnData(np.where(np.tri(9, 9, -1), np.nan, 1))
    for plot, expected in (pl.missing_values_matrix, "048"), (pl.missing_values_barplot, "012"):
        assert [each.get_text() for each in plot(adata, max_cols=3).get_yticklabels()] == [*expected]


def test_a_filter_keeps_the_fullest_or_the_emptiest():
    adata = AnnData(np.where(np.tri(9, 9, -1), np.nan, 1))
    for options, expected in (
        ({"filter": "top", "max_cols": 2}, "87"),
        ({"filter": "bottom", "max_percentage": 0.4}, "012"),
    ):
        assert [
            each.get_text() for each in pl.missing_values_barplot(adata, **options).get_yticklabels()
        ] == [*expected]
