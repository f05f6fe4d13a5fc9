import inspect

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from analytics import pl, pp, tl
from analytics.reading import read_table
from omop_adapter.errors import InputError

FEATURES = ["Creatinine", "Cost in $ or $k", "Dialysis"]


@pytest.fixture(scope="module")
def explored():
    random, time = np.random.default_rng(0), np.linspace(0, 1, 240)
    is_renal, late = random.random(240) < 0.5, (time - 0.4).clip(0)
    table = pd.DataFrame({"Age": time, "Creatinine": late * is_renal, "Cost in $ or $k": late * ~is_renal})
    table += random.normal(0, 0.04, table.shape)
    table["Dialysis"] = (table["Creatinine"] > 0.4).astype(float)
    table["stage"] = np.select([late == 0, is_renal], ["early", "renal"], "hepatic")
    adata = read_table(table, columns_obs_only=["stage"])
    pp.pca(adata)
    pp.neighbors(adata, 30)
    for step in (tl.famd, tl.umap, tl.draw_graph):
        step(adata)
    tl.dpt(adata, root=0)
    tl.paga(adata, "stage")
    tl.embedding_density(adata, groupby="stage")
    tl.fate_probabilities(adata, "stage", ["renal", "hepatic"])
    tl.fate_drivers(adata)
    tl.rank_features_groups(adata, "stage")
    tl.rank_features_supervised(adata, "stage", model="regression")
    adata.layers["gappy"] = np.where(random.random(adata.shape) < 0.2, np.nan, adata.X)
    return adata


def words(drawn):
    return " ".join(text.get_text() for text in drawn.figure.findobj(pyplot.Text))


@pytest.mark.parametrize(
    ("plot", "options", "expected"),
    [
        ("umap", {"color": ["stage", "Creatinine", "Dialysis"], "layer": "gappy"}, "hepatic"),
        (
            "pca",
            {"color": "stage", "components": "2,3", "legend_loc": "on data", "groups": "renal"},
            "PC 3 (",
        ),
        ("famd", {}, "Factor 1"),
        ("diffmap", {"color": "dpt_pseudotime"}, "Diffusion component 2"),
        ("draw_graph", {"color": "likeliest_fate"}, "renal"),
        ("scatter", {"x": "Age", "y": "Creatinine", "color": "stage"}, "Creatinine"),
        ("embedding_density", {"groupby": "stage", "group": "renal"}, "stage: renal"),
        ("pca_variance_ratio", {"log": True}, "Share of variance"),
        ("pca_loadings", {"components": "1"}, "Age"),
        ("famd_loadings", {}, "Dialysis_1"),
        ("violin", {"keys": FEATURES, "groupby": "stage", "layer": "gappy"}, "Cost in $ or $k"),
        ("clustermap", {"obs_keys": "stage", "layer": "gappy"}, "240 of 240 rows"),
        ("dendrogram", {"groupby": "stage"}, "hepatic"),
        ("rank_features_groups", {"groups": "renal"}, "stage renal against rest"),
        ("rank_features_groups_dotplot", {"dendrogram": True}, "Creatinine"),
        ("rank_features_groups_heatmap", {"layer": "gappy"}, "Creatinine"),
        ("rank_features_groups_stacked_violin", {"layer": "gappy"}, "Creatinine"),
        ("rank_features_supervised", {}, "held-out balanced accuracy"),
        ("paga", {"color": "dpt_pseudotime"}, "early"),
        ("paga_compare", {}, "early"),
        ("fate_probabilities", {}, "Chance of reaching renal"),
        ("fate_drivers", {}, "Toward hepatic"),
        ("dpt_timeseries", {"fate": "renal", "layer": "gappy"}, "Toward renal"),
    ],
)
def test_each_plot_is_saved_with_names_and_changes_nothing(explored, tmp_path, plot, options, expected):
    before = repr(explored)
    assert {*options, "show", "save"} <= set(inspect.signature(getattr(pl, plot)).parameters)
    assert expected in words(getattr(pl, plot)(explored, save=tmp_path / "plot.svg", **options))
    assert (tmp_path / "plot.svg").stat().st_size > 1_000
    assert repr(explored) == before
    assert not pyplot.get_fignums()


def test_matrix_and_dots_show_the_means_and_shares_of_what_was_measured(explored):
    table = explored.to_df("gappy")[FEATURES]
    means = table.groupby(explored.obs["stage"], observed=True).mean()
    matrix = pl.matrixplot(explored, FEATURES, "stage", layer="gappy", standard_scale=None)
    np.testing.assert_allclose(matrix.images[0].get_array(), means.T)
    dots = pl.dotplot(explored, FEATURES, "stage", layer="gappy").collections[0]
    np.testing.assert_allclose(dots.get_array(), ((means - table.mean()) / table.std()).to_numpy().ravel())
    on_dialysis = dots.get_sizes().reshape(3, 3)[:, 2]
    assert list(on_dialysis > on_dialysis.min()) == list(means["Dialysis"] > 0)


def test_points_keep_their_colours_when_shuffled(explored):
    points = pl.scatter(explored, "Age", "Creatinine", color="Age", ax=pyplot.gca()).collections[-1]
    np.testing.assert_allclose(points.get_offsets()[:, 0], points.get_array())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (pl.tsne, "Run sq.tl.tsne first"),
        (lambda adata: pl.umap(adata, color="leiden"), "Run sq.tl.leiden first"),
        (lambda adata: pl.umap(adata, color="creatinin"), "Did you mean 'Creatinine'"),
        (lambda adata: pl.umap(adata, components="1,3"), "from 1 to 2"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why_and_leaves_no_figure(explored, draw, message):
    with pytest.raises(InputError, match=message):
        draw(explored)
    assert not pyplot.get_fignums()
