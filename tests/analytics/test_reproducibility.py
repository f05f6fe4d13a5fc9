"""Neither the order of rows nor the number of threads may change a result."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.sparse import csr_matrix, issparse
from threadpoolctl import threadpool_limits

from analytics import pp, tl
from analytics.data import dense, patient_groups
from analytics.data.row_order import canonical_order
from analytics.reading import read_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Observation names are not unique")]

ROWS = 400
COVARIATES = ["age", "score", "pulse"]
CAUSE = {"treatment": "drug", "outcome": "days", "covariates": COVARIATES}
IN_OBS = ["site", "drug", "days", "died", "clinic"]


def visits(rows):
    """Coarse values, so that distances and times tie, with gaps in `lactate` and `ward`. No two are equal."""
    random = np.random.default_rng(0)
    frailty, clinic = random.normal(size=rows), random.integers(2, size=rows)
    drug = (frailty + clinic + random.normal(size=rows) > 0.5).astype(int)
    return pd.DataFrame(
        {
            "age": (70 + 8 * frailty + random.normal(0, 3, rows)).round(),
            "score": random.poisson(np.exp(frailty / 2)),
            "pulse": (80 + 9 * random.normal(size=rows)).round(-1),
            "lactate": np.where(random.random(rows) < 0.2, np.nan, np.exp(frailty + random.random(rows))),
            "ward": random.choice(np.array(["north", "south", "west", None]), rows, p=[0.4, 0.3, 0.2, 0.1]),
            "weight": 60 + random.permutation(rows) / rows * 30,
            "site": random.choice(["a", "b", "c"], rows),
            "clinic": clinic,
            "drug": drug,
            "days": np.ceil(random.exponential(10 * np.exp(drug / 2 - frailty / 2))),
            "died": (frailty + random.normal(size=rows) > 0).astype(int),
        }
    )


def by_name(table, order):
    named = read_table(table.rename(lambda row: f"visit {row}"), columns_obs_only=IN_OBS)
    return named[order].copy()


def by_position(table, order):
    return read_table(table.iloc[order].reset_index(drop=True), columns_obs_only=IN_OBS)


def by_patient(table, order):
    """Patients repeat, some rows have none, and the categories of ids are as they appear."""
    ids = pd.Series([None if row % 10 == 0 else f"p{row % 150}" for row in order])
    table = table.iloc[order].reset_index(drop=True)
    return read_table(
        table.assign(person_id=pd.Categorical(ids, ids.dropna().unique())), columns_obs_only=IN_OBS
    )


def by_shared_name(table, order):
    adata = by_name(table, order)
    adata.obs_names = (order // 2).astype(str)
    return adata


def shuffle(rows):
    return np.random.default_rng(1).permutation(rows)


@cache
def both_orders(read):
    return [read(visits(ROWS), order) for order in (np.arange(ROWS), shuffle(ROWS))]


def prepared(adata, impute=pp.simple_impute):
    adata = pp.encode(adata, autodetect=True)
    impute(adata)
    pp.scale_norm(adata)
    return adata


def mapped(adata):
    pp.pca(adata)
    pp.neighbors(adata, use_rep="X_pca")
    tl.leiden(adata)
    tl.umap(adata, maxiter=30)
    return adata


def assert_alike(one, other, order, tolerance=0.0):
    """`other` came from the rows of `one` in this order. Anything of that length is taken to be by row."""
    if isinstance(one, AnnData):
        for name in ("X", "layers", "obs", "obsm", "obsp", "var", "varm", "varp", "uns"):
            assert_alike(getattr(one, name), getattr(other, name), order, tolerance)
    elif is_dataclass(one):
        assert_alike(asdict(one), asdict(other), order, tolerance)
    elif isinstance(one, Mapping | pd.DataFrame):
        assert list(one.keys()) == list(other.keys())
        # These hold names or positions of rows.
        for key in set(one.keys()) - {"sequela", "index", "iroot", "dpt_order_indices", "dpt_grouptips"}:
            assert_alike(one[key], other[key], order, tolerance)
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_alike(*pair, order, tolerance)
    elif issparse(one) and one.shape == (len(order), len(order)):
        assert (one[order][:, order] != other).nnz == 0
    else:
        one, other = (dense(each) if issparse(each) else np.asarray(each) for each in (one, other))
        one = one[order] if one.shape[:1] == order.shape else one
        if one.dtype.kind == "f":
            np.testing.assert_allclose(other, one, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(other.astype(str), one.astype(str))


def over_time(adata):
    adata.layers["times"] = np.abs(adata.X)[:, :, None] ** np.array([0.5, 1, 2])
    return adata


def heaviest(adata):
    return int(np.argmax(adata[:, "weight"].X))


def fates(adata):
    tl.dpt(adata, root={"site": "a"})
    adata.obs["stage"] = adata.obs["dpt_pseudotime"].round(1)
    tl.fate_probabilities(adata, "site", ["b", "c"], time_key="stage")


def from_paga(adata):
    tl.paga(adata)
    tl.umap(adata, init_pos="paga", maxiter=30)


def ingested(adata):
    new = adata[adata.obs["site"] == "a"].copy()
    tl.ingest(new, adata, obs=["leiden", "days"])
    return new[np.argsort(new[:, "weight"].X.ravel())].copy()


def sampled(adata, **options):
    return np.sort(pp.sample(adata, rng=0, copy=True, **options)[:, "weight"].X.ravel())[: ROWS - 1]


def mitigated(adata):
    pp.split_by_patient(adata, stratify="died")
    tl.predict_risk(adata, "died", split_key="split")
    tl.mitigate_thresholds(adata, "died", "risk", "site", constraints="equalized_odds")


def cox(adata):
    return tl.cox_ph(adata, "days", "died", formula="age + drug")


def balance(adata):
    matched = tl.propensity_score_matching(adata, **CAUSE, replacement=False)
    return matched, tl.covariate_balance(adata, "drug", covariates=COVARIATES, weights=matched)


def refuted(adata):
    graph = "age -> drug; age -> days; drug -> days"
    return tl.causal_inference(adata, graph, "drug", "days", num_simulations=40)


FOREST = {"n_estimators": 4}
ON_RAW = {
    "simple_impute": pp.simple_impute,
    "knn_impute": pp.knn_impute,
    "miss_forest_impute": lambda adata: pp.miss_forest_impute(adata, **FOREST),
    "mice_forest_impute": lambda adata: pp.mice_forest_impute(adata, **FOREST),
    "scale_norm": pp.scale_norm,
    "scale_norm by group": lambda adata: pp.scale_norm(adata, group_key="site"),
    "power_norm": pp.power_norm,
    "combat": lambda adata: pp.combat(adata, key="site", covariates=["days", "drug"]),
    "regress_out": lambda adata: pp.regress_out(adata, keys=["site", "days"]),
    "famd": lambda adata: tl.famd(adata, var_names=[*COVARIATES, "weight"]),
    "split_by_patient": pp.split_by_patient,
    "sample": lambda adata: sampled(adata, fraction=0.3),
    "sample by weight": lambda adata: sampled(adata, n_obs=50, p=adata.obs["days"].to_numpy()),
    "sample balanced": lambda adata: sampled(adata, balanced=True, balanced_key="site"),
    "cross-validation": lambda adata: tl.cox_ph_cross_validate(
        adata, "days", "died", formula="age + lactate", n_bootstrap=20, missing="drop"
    ),
    "concordance_index": lambda adata: tl.concordance_index(
        adata, "days", "died", risk=cox(adata), n_bootstrap=20
    ),
    "adjusted curves": lambda adata: tl.cox_ph_adjusted_curves(adata, cox(adata), "drug", n_bootstrap=20),
    "iptw": lambda adata: tl.iptw(adata, **CAUSE, n_bootstrap=10),
    "aipw": lambda adata: tl.aipw(adata, **CAUSE, outcome_model="gradient_boosting"),
    "x_learner": lambda adata: (
        tl.x_learner(
            adata, "drug", "days", covariates=["lactate"], missing="drop", key_added="gain", n_bootstrap=5
        ).se
    ),
    "instrument": lambda adata: tl.instrumental_variable(adata, **CAUSE, instruments="clinic", n_bootstrap=5),
    "matching": balance,
    "positivity_check": lambda adata: tl.positivity_check(
        adata, "drug", covariates=COVARIATES, propensity_model="gradient_boosting"
    ),
    "refuters": refuted,
}
ON_MAPPED = {
    "neighbors": lambda adata: pp.neighbors(adata, method="gauss", metric="manhattan"),
    "leiden merged": lambda adata: tl.leiden(adata, max_clusters=3),
    "leiden restricted": lambda adata: tl.leiden(adata, restrict_to=("site", ["a"])),
    "umap from a given start": lambda adata: tl.umap(adata, init_pos=adata.X[:, -2:], maxiter=30),
    "umap from paga": from_paga,
    "draw_graph": lambda adata: tl.draw_graph(adata, iterations=30),
    "draw_graph fr": lambda adata: tl.draw_graph(adata, "fr", seed=adata.X[:, -2:].tolist(), niter=20),
    "draw_graph rt": lambda adata: tl.draw_graph(adata, "rt", root=heaviest(adata)),
    "tsne": lambda adata: tl.tsne(adata, max_iter=300, perplexity=5),
    "diffmap": tl.diffmap,
    "dpt": lambda adata: tl.dpt(adata, root=heaviest(adata), n_branchings=1),
    "fates": fates,
    "ingest": ingested,
    "ncp": lambda adata: tl.ncp(over_time(adata), layer="times", n_iter_max=20),
    "forest importances": lambda adata: tl.rank_features_supervised(
        adata, "died", importance="permutation", n_jobs=1, **FOREST
    ),
    "predict_risk": lambda adata: tl.predict_risk(adata, "died", model="boosting", folds=2),
    "mitigate_thresholds": mitigated,
}
# These also add up rows as they are stored, which shows in the last digits.
ROUNDED = {
    "mcar_test": pp.mcar_test,
    "detect_bias": lambda adata: pp.detect_bias(
        prepared(adata), ["age", "site"], feature_importance_threshold=0, prediction_confidence_threshold=-1
    ),
}
READERS = [by_position, by_name, by_patient, by_shared_name]
SLOWEST = ("tsne", "aipw", "positivity_check", "predict_risk")


@cache
def both_mapped(read):
    return [mapped(prepared(adata)) for adata in both_orders(read)]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        (name, read)
        for name in ON_RAW | ON_MAPPED | ROUNDED
        for read in READERS[: 1 if name in SLOWEST else None]
    ],
)
def test_a_shuffled_table_gives_each_row_the_same_result(name, read):
    tables = [adata.copy() for adata in (both_mapped if name in ON_MAPPED else both_orders)(read)]
    one, other = (((ON_RAW | ON_MAPPED | ROUNDED)[name](adata), adata) for adata in tables)
    assert_alike(one, other, shuffle(ROWS), 1e-6 if name in ROUNDED else 0)


@pytest.mark.parametrize(
    ("rows", "store"),
    [
        (ROWS, np.asfortranarray),
        (ROWS, csr_matrix),
        (11_000, np.asarray),
        (11_000, lambda values: values.astype(np.float32)),
    ],
)
def test_a_pipeline_is_identical_from_end_to_end(rows, store):
    tables = [by_name(visits(rows), order) for order in (np.arange(rows), shuffle(rows))]
    for adata in tables:
        adata.X = store(adata.X)
    assert_alike(*(mapped(prepared(adata, pp.knn_impute)) for adata in tables), shuffle(rows))


def test_a_shuffled_csv_file_gives_the_same_clusters(tmp_path):
    tables = []
    for order in np.arange(ROWS), shuffle(ROWS):
        visits(ROWS).iloc[order].to_csv(tmp_path / "visits.csv", index=False)
        read_table(tmp_path / "visits.csv").write_h5ad(tmp_path / "visits.h5ad")
        tables.append(mapped(prepared(read_table(tmp_path / "visits.h5ad"), pp.knn_impute)))
    assert_alike(*tables, shuffle(ROWS))


@pytest.mark.parametrize("read", [by_name, by_position, by_patient])
def test_a_split_is_the_same_before_and_after_the_values_change(read):
    raw = both_orders(read)[1]
    before, after = (pp.split_by_patient(each, copy=True).obs["split"] for each in (raw, prepared(raw)))
    assert before.equals(after)


def test_results_by_row_come_in_the_order_of_the_table():
    adata = both_orders(by_name)[1].copy()
    adata.obs["dose"] = adata.obs["drug"] * adata[:, "lactate"].X.ravel()
    is_kept = adata.obs["dose"].notna()
    effect = tl.t_learner(adata, "drug", "dose", covariates=["lactate"], missing="drop", key_added="gain")
    assert effect.params["index"].equals(adata.obs_names[is_kept])
    np.testing.assert_allclose(effect.params["cate"], adata[is_kept, "lactate"].X.ravel())
    np.testing.assert_allclose(adata.obs["gain"], adata[:, "lactate"].X.ravel())


def test_positions_that_pseudotime_reports_are_those_of_the_table():
    adata = both_mapped(by_name)[1].copy()
    tl.dpt(adata, root=heaviest(adata), n_branchings=1)
    assert adata.uns["iroot"] == heaviest(adata)
    assert adata.obs["dpt_pseudotime"].iloc[heaviest(adata)] == 0
    assert adata.obs["dpt_order"].iloc[adata.obs["dpt_order_indices"]].tolist() == list(range(ROWS))


@pytest.mark.parametrize("names", [["0", "2", "10"], ["v2", "v3", "v10"], ["-1", "1", "01"], ["1", "a", "b"]])
def test_rows_in_canonical_order_are_not_copied(names):
    adata = AnnData(np.eye(3), pd.DataFrame(index=names))
    assert canonical_order(adata).arranged(adata.X) is adata.X
    assert canonical_order(adata[[2, 0, 1]]).positions.tolist() == [1, 2, 0]


def test_patients_are_numbered_by_sorted_id():
    ids = pd.Categorical(["c", None, "a", "c", None, "b"], ["c", "unused", "a", "b"])
    adata = AnnData(obs=pd.DataFrame({"person_id": ids}, list("654321")))
    assert patient_groups(adata).tolist() == [2, 4, 0, 2, 3, 1]


def stays(rows, missing=0.0):
    """Rounded, so that many distances tie, and with some rows twice."""
    random = np.random.default_rng(0)
    values = (
        random.normal(size=(rows, 3)) @ random.normal(size=(3, 12)) + random.normal(size=(rows, 12))
    ).round()
    values[:, :3][random.random((rows, 3)) < missing] = np.nan
    values[-50:] = values[:50]
    return AnnData(values)


@pytest.mark.parametrize(
    ("impute", "rows", "options"),
    [
        (pp.knn_impute, 500, {}),
        (pp.knn_impute, 11_000, {}),
        (pp.knn_impute, 500, {"backend": "scikit-learn"}),
        (pp.miss_forest_impute, 500, {"n_estimators": 8}),
        (pp.mice_forest_impute, 500, {"n_estimators": 8}),
    ],
)
@pytest.mark.parametrize("layout", [np.asarray, csr_matrix])
def test_imputers_fill_a_shuffled_table_alike(impute, rows, options, layout):
    adata = stays(rows, missing=0.2)
    adata.X = layout(adata.X)
    shuffled = adata[np.random.default_rng(1).permutation(rows)].copy()
    for table, threads in (adata, 1), (shuffled, 2):
        with threadpool_limits(threads):
            impute(table, **options)
    assert not np.isnan(dense(adata.X)).any()
    np.testing.assert_array_equal(dense(shuffled[adata.obs_names].X), dense(adata.X))


def test_maps_and_clusters_do_not_depend_on_threads():
    one, other = stays(2_000), stays(2_000)
    for adata, threads in (one, 1), (other, 2):
        with threadpool_limits(threads):
            pp.pca(adata, n_comps=5)
            pp.neighbors(adata, use_rep="X_pca")
            tl.leiden(adata, max_clusters=4)
            tl.umap(adata)
    for key in ("X_pca", "X_umap"):
        np.testing.assert_array_equal(one.obsm[key], other.obsm[key])
    assert (one.obsp["connectivities"] != other.obsp["connectivities"]).nnz == 0
    assert one.obs["leiden"].equals(other.obs["leiden"])
