import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse
from scipy.stats import spearmanr

from analytics import pp, tl
from omop_adapter.errors import InputError


@pytest.fixture
def fork():
    """A course that divides halfway: in one branch the kidneys fail, and in the other the liver."""
    random, time = np.random.default_rng(0), np.linspace(0, 1, 900)
    is_renal, late = random.random(900) < 0.5, (time - 0.5).clip(0)
    values = np.column_stack([time, late * is_renal, late * ~is_renal, 0 * time]) + random.normal(
        0, 0.02, (900, 4)
    )
    stage = np.select([time < 0.1, time < 0.55, is_renal], ["mild", "middle", "renal"], "hepatic")
    adata = AnnData(pd.DataFrame(values, map(str, range(900)), ["age", "creatinine", "bilirubin", "noise"]))
    adata.obs = adata.obs.assign(time=time, stage=pd.Categorical(stage))
    pp.neighbors(adata)
    return adata


def test_diffusion_map_pseudotime_and_paga_match_scanpy(fork):
    import scanpy

    fork.uns["iroot"] = 0
    theirs = fork.copy()
    for tools, adata in ((tl, fork), (scanpy.tl, theirs)):
        tools.diffmap(adata)
        tools.dpt(adata)
        tools.paga(adata, groups="stage")
    np.testing.assert_allclose(fork.uns["diffmap_evals"], theirs.uns["diffmap_evals"], atol=1e-5)
    np.testing.assert_allclose(abs(fork.obsm["X_diffmap"]), abs(theirs.obsm["X_diffmap"]), atol=1e-3)
    np.testing.assert_allclose(fork.obs["dpt_pseudotime"], theirs.obs["dpt_pseudotime"], atol=1e-3)
    for name in ("connectivities", "connectivities_tree"):
        ours, expected = (each.uns["paga"][name].toarray() for each in (fork, theirs))
        np.testing.assert_allclose(ours + ours.T, expected + expected.T)


def test_pseudotime_follows_a_long_course_on_any_embedding():
    time = np.linspace(0, 1, 1_500)
    adata = AnnData(obs=pd.DataFrame(index=map(str, range(1_500))))
    adata.obsm["images"] = np.column_stack([np.cos(5 * time), np.sin(5 * time)])
    pp.neighbors(adata, use_rep="images")
    tl.dpt(adata, root="0")
    assert adata.uns["diffmap_evals"][1] > 0.9999
    assert spearmanr(adata.obs["dpt_pseudotime"], time).statistic > 0.999


def test_pseudotime_is_of_the_latest_graph(fork):
    expected = tl.dpt(fork, root=0, copy=True).obs["dpt_pseudotime"]
    fork.obsm["noise"] = np.random.default_rng(1).normal(size=(fork.n_obs, 3))
    pp.neighbors(fork, use_rep="noise")
    tl.diffmap(fork)
    pp.neighbors(fork)
    np.testing.assert_allclose(tl.dpt(fork, root=0, copy=True).obs["dpt_pseudotime"], expected)


def test_rows_cut_off_from_the_root_have_no_time_and_no_fate(fork):
    is_apart = np.arange(fork.n_obs) % 20 == 1
    fork.X[is_apart] += 100
    pp.neighbors(fork)
    tl.dpt(fork, root={"stage": "mild"})
    tl.fate_probabilities(fork, "stage", ["renal", "hepatic"])
    assert fork.obs["stage"].iloc[fork.uns["iroot"]] == "mild"
    assert (
        list(fork.obs["dpt_pseudotime"].isna()) == list(fork.obs["likeliest_fate"].isna()) == list(is_apart)
    )
    assert spearmanr(fork.obs["dpt_pseudotime"], fork.obs["time"], nan_policy="omit").statistic > 0.95


def test_fates_are_found_open_early_and_settled_late(fork):
    tl.dpt(fork, root=0)
    tl.fate_probabilities(fork, "stage")
    fates = fork.obsm["fate_probabilities"]
    assert list(fates) == ["hepatic", "renal"]
    np.testing.assert_allclose(fates.sum(axis=1), 1)
    assert fates["renal"][fork.obs["stage"] == "mild"].between(0.3, 0.7).all()
    late = fork.obs[fork.obs["time"] > 0.7]
    assert list(late["likeliest_fate"]) == list(late["stage"])

    fork.X[::3, 1] = np.nan
    drivers = tl.fate_drivers(fork).groupby("fate").first()
    assert drivers["feature"].to_dict() == {"hepatic": "bilirubin", "renal": "creatinine"}
    assert drivers.loc["renal", "correlation"] == pytest.approx(
        fork.to_df()["creatinine"].corr(fates["renal"])
    )


def test_fates_on_a_chain_are_the_gamblers_ruin():
    size = 11
    obs = pd.DataFrame(
        {"state": ["ruin", *[None] * 9, "win"], "day": np.linspace(0, 1, size)}, map(str, range(size))
    )
    adata = AnnData(obs=obs, obsp={"connectivities": sparse.diags([1.0, 1.0], [-1, 1], (size, size), "csr")})
    adata.uns["neighbors"] = {}
    tl.fate_probabilities(adata, "state", ["ruin", "win"], time_key="day")
    odds_back = 1 / (1 + np.exp(10 * 0.1)) ** 2
    expected = (1 - odds_back ** np.arange(size)) / (1 - odds_back**10)
    np.testing.assert_allclose(adata.obsm["fate_probabilities"]["win"], expected, atol=1e-8)


def test_a_branch_that_was_not_named_becomes_a_fate_of_its_own():
    """Three equal arms of forty rows leave one root, and only two are named."""
    graph = sparse.block_diag([[[0]], *[sparse.diags([1.0, 1.0], [-1, 1], (40, 40))] * 3], "lil")
    graph[0, [1, 41, 81]] = graph[[1, 41, 81], 0] = 1
    obs = {"arm": [None, *np.repeat(["a", "b", "c"], 40)], "day": [0, *np.tile(np.arange(1, 41), 3)]}
    adata = AnnData(obs=pd.DataFrame(obs, map(str, range(121))), obsp={"connectivities": graph.tocsr()})
    adata.uns["neighbors"] = {}
    with pytest.warns(UserWarning, match="outside the end states, in 'c'"):
        tl.fate_probabilities(adata, "arm", ["a", "b"], time_key="day", n_ends=1)
    np.testing.assert_allclose(adata.obsm["fate_probabilities"].iloc[0], [1 / 3] * 3, atol=1e-6)
    assert set(adata.obs["likeliest_fate"][81:]) == {"(elsewhere)"}


def test_branchings_divide_the_rows(fork):
    few = pp.neighbors(fork[::4], copy=True)
    tl.dpt(few, root=0, n_branchings=1)
    ends = (
        few.obs[few.obs["time"] > 0.85]
        .groupby("stage", observed=True)["dpt_groups"]
        .agg(lambda each: each.mode()[0])
    )
    assert ends.nunique() == 2


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (tl.dpt, "needs a start"),
        (lambda adata: tl.dpt(adata, root=900), "from 0 to 899"),
        (lambda adata: tl.dpt(adata, root={"stage": "mld"}), "Did you mean 'mild'"),
        (lambda adata: tl.fate_probabilities(adata, "stage"), "Run sq.tl.dpt first"),
        (lambda adata: tl.fate_probabilities(adata, "stage", "renal", time_key="time"), "two end states"),
        (tl.fate_drivers, "Run sq.tl.fate_probabilities first"),
    ],
)
def test_a_missing_step_or_bad_setting_is_named(fork, step, message):
    with pytest.raises(InputError, match=message):
        step(fork)
