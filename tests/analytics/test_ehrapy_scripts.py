"""Analyses of MIMIC-II as a user of ehrapy writes them."""

import numpy as np
import pytest
from matplotlib import pyplot

import sequela as ep


@pytest.fixture(scope="module")
def edata(shared_data):
    edata = ep.dt.mimic_2(shared_data / "tab-mimic2-iac", columns_obs_only=["service_unit"])[::3].copy()
    edata = ep.pp.encode(edata, autodetect=True)
    ep.pp.knn_impute(edata, n_neighbors=5)
    ep.pp.log_norm(edata, vars=["iv_day_1", "po2_first"], offset=1)
    ep.pp.scale_norm(edata)
    ep.pp.pca(edata)
    ep.pp.neighbors(edata, n_pcs=10)
    ep.tl.leiden(edata, resolution=0.5, key_added="leiden_0_5")
    ep.tl.paga(edata, groups="leiden_0_5")
    ep.tl.umap(edata, init_pos="paga")
    edata.uns["iroot"] = np.flatnonzero(edata.obs["leiden_0_5"] == "0")[0]
    ep.tl.dpt(edata)
    ep.tl.rank_features_groups(edata, groupby="leiden_0_5")
    return edata


def test_styling_keywords_take_effect(edata):
    shades = ep.pl.Colormaps.grey_red.value
    figure = ep.pl.umap(
        edata,
        color=["service_unit", "age"],
        title=["Unit", "Age"],
        wspace=0.5,
        palette="Set2",
        color_map=shades,
        legend_fontsize=14,
        frameon=False,
    )
    units, ages = figure.axes[:2]
    assert (units.get_title(), ages.get_title(), units.axison) == ("Unit", "Age", False)
    assert units.get_legend().get_texts()[0].get_fontsize() == 14
    assert tuple(units.get_legend().legend_handles[0].get_color()[:3]) == pyplot.get_cmap("Set2").colors[0]
    assert ages.collections[-1].cmap.name == shades.name

    figure = ep.pl.heatmap(
        edata,
        ["age"],
        "leiden_0_5",
        vcenter=1,
        colorbar_title="z",
        swap_axes=True,
        width=500,
        return_fig=True,
    )
    assert (figure.get_figwidth(), figure.axes[0].images[0].norm(1), figure.axes[1].get_ylabel()) == (
        5,
        0.5,
        "z",
    )


def test_a_keyword_without_effect_is_reported_and_a_misspelt_one_refused(edata):
    with pytest.warns(UserWarning, match="'add_outline' has no effect"):
        ep.pl.umap(edata, add_outline=True, use_raw=False)
    with pytest.raises(TypeError, match="colour"):
        ep.pl.umap(edata, colour="age")


def test_a_path_runs_through_its_groups_in_order_of_pseudotime(edata):
    image = ep.pl.paga_path(edata, ["1", "0"], ["age"], n_avg=1).images[0].get_array()[0]
    rows = ep.get.obs_df(edata, ["age", "leiden_0_5", "dpt_pseudotime"]).sort_values("dpt_pseudotime")
    expected = np.concatenate([rows["age"][rows["leiden_0_5"] == name] for name in "10"])
    np.testing.assert_allclose(image, expected / rows["age"].std(), atol=1e-6)


def test_catplot_takes_features_and_obs(edata):
    bars = ep.pl.catplot(edata, x="service_unit", y="age", kind="bar", errorbar=None).ax.patches
    means = edata.to_df()["age"].groupby(edata.obs["service_unit"], observed=True).mean()
    np.testing.assert_allclose([bar.get_height() for bar in bars], means)


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda edata: ep.pl.pca_overview(edata, components="1,2,3", color="service_unit"), "PC 3"),
        (lambda edata: ep.pl.paga(edata, color=["leiden_0_5", "day_28_flg"], cmap="Reds"), "Mean day_28_flg"),
        (lambda edata: ep.pl.rank_features_groups_tracksplot(edata, var_names=["bmi"]), "bmi"),
        (lambda edata: ep.pl.ranking(edata, "varm", "PCs", n_points=3), "PCs 6"),
        (lambda edata: ep.pl.dpt_groups_pseudotime(edata, "service_unit"), "SICU"),
        (lambda edata: ep.pl.scatter(edata, basis="umap", xlabel="Across"), "Across"),
    ],
)
def test_scanpy_style_plots(edata, draw, expected):
    assert expected in [text.get_text() for text in draw(edata).figure.findobj(pyplot.Text)]
