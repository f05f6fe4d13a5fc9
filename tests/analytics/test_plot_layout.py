import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from analytics import pl, tl
from analytics.pl.bars import bar_panels
from analytics.reading import read_table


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


def test_a_mean_of_nothing_does_not_look_like_an_average_one():
    adata = read_table(pd.DataFrame({"dose": [1, 3, None, None], "ward": [*"aabb"]}))
    image = pl.matrixplot(adata, ["dose"], "ward").images[0]
    average, unknown = image.to_rgba(image.get_array())[0]
    assert unknown[3] == 1
    assert (average - unknown)[:3].min() > 0.1


@pytest.mark.parametrize(
    ("limits", "ends"), [({}, "both"), ({"vmin": 0}, "max"), ({"vmin": 0, "vmax": 99}, "neither")]
)
def test_a_colour_bar_shows_that_values_lie_beyond_it(limits, ends):
    adata = read_table(pd.DataFrame({"age": range(100)}))
    assert pl.scatter(adata, "age", "age", "age", **limits).collections[-1].colorbar.extend == ends


def test_named_times_are_drawn_in_their_own_order():
    adata = read_table(pd.DataFrame({"creatinine": [3.0, 2.0, 1.5]}))
    adata.obs["day"] = pd.Categorical(
        ["day 10", "day 2", "day 1"], ["day 1", "day 2", "day 10"], ordered=True
    )
    axes = pl.timeseries(adata, time_key="day")
    assert [each.get_text() for each in axes.get_xticklabels()] == ["day 1", "day 2", "day 10"]
    assert axes.lines[0].get_xydata().tolist() == [[0, 1.5], [1, 2], [2, 3]]


@pytest.mark.parametrize(
    "plot",
    [
        lambda adata, **save: pl.matrixplot(adata, None, "ward", **save),
        lambda adata, **save: pl.missing_values_barplot(adata, **save),
        lambda adata, **save: pl.scatter(adata, "days", "died", "ward", **save),
        pytest.param(
            lambda adata, **save: pl.kaplan_meier(
                tl.kaplan_meier(adata, "days", "died", groupby="bed"), **save
            ),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_long_names_stay_inside_the_picture(plot, tmp_path):
    rows, name = np.arange(540), "Alanine aminotransferase [Enzymatic activity/volume] in Serum"
    table = pd.DataFrame({name: rows / 7, "days": rows % 31 + 1, "died": rows % 7 < 4, "bed": rows % 54})
    table["ward"] = np.resize(["Medical intensive care unit", "Coronary care"], len(rows))
    plot(read_table(table, columns_obs_only=["ward", "bed"]), save=tmp_path / "plot.png")
    picture = pyplot.imread(tmp_path / "plot.png")
    assert picture[[0, -1]].min() == picture[:, [0, -1]].min() == 1
