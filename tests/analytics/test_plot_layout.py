import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from analytics import pl
from analytics.pl.rankings import bar_panels
from analytics.reading import read_table


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize(("largest", "is_shared"), [(2, True), (80, False)])
def test_one_huge_effect_does_not_flatten_the_other_panels(largest, is_shared):
    figure = bar_panels({"a": pd.Series({"x": 1.0}), "b": pd.Series({"x": largest})}, "Effect")
    assert (figure.axes[0].get_xlim() == figure.axes[1].get_xlim()) == is_shared


def test_figsize_holds_for_that_call_alone():
    adata = read_table(pd.DataFrame({"age": [1, 2, 3, 4], "dose": [1, None, 2, 3], "ward": [*"aabb"]}))
    adata.obsm["X_umap"] = np.eye(4, 2)
    for plot in (
        lambda **size: pl.umap(adata, "ward", **size),
        lambda **size: pl.dotplot(adata, ["age"], "ward", **size),
        lambda **size: pl.missing_values_barplot(adata, **size),
    ):
        assert plot(figsize=(7, 3)).figure.get_size_inches().tolist() == [7, 3]
        assert plot().figure.get_size_inches().tolist() != [7, 3]
