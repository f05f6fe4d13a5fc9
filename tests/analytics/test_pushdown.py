import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lifelines import KaplanMeierFitter

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.installation import install
from omop_adapter.runs import RunLog
from tests.analytics.quality_in_memory import quality_metrics
from tests.support import add_rows

ROWS = 400
COUNTS = ["ward", "doses", "died", "rare", "everywhere"]


def visits():
    """Patients with several visits, whose values go together; ties, gaps, negatives and a huge offset."""
    random = np.random.default_rng(0)
    person = np.sort(random.integers(0, 150, ROWS))
    habit = random.normal(size=150)[person]
    ward = np.where(random.random(ROWS) < 0.7, person % 3, random.integers(0, 3, ROWS))
    table = pd.DataFrame(
        {
            "ward": ward,
            "doses": random.poisson(np.exp(habit - 0.5 * ward)),
            "died": random.random(ROWS) < 0.6,
            "rare": (ward == 1) & (random.random(ROWS) < 0.1),
            "everywhere": 1,
            "days": np.ceil(random.exponential(8 * np.exp(habit))),
            "slope": (habit + random.normal(size=ROWS)).round(1),
            "offset": 1e6 + habit + 0.3 * ward,
            "one ward's test": np.where(ward == 2, habit, np.nan),
            "result": np.where(random.random(ROWS) < 0.3, np.nan, habit > 0),
            "visit number": np.arange(ROWS),
        }
    ).astype(float)
    table.loc[random.random(ROWS) < 0.3, "slope"] = np.nan
    return person, table


@pytest.fixture(scope="module", params=["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def hospital(request, tmp_path_factory):
    is_file = request.param == "duckdb"
    target = (
        tmp_path_factory.mktemp("pushdown") / "h.duckdb"
        if is_file
        else request.getfixturevalue("postgres_server").new_database()
    )
    db, (person, table) = Database(target), visits()
    with db.transaction():
        install(db, create_cdm=True)
        log = RunLog(db, "store", "main", {})
        run, ids = log.run_id, np.arange(ROWS)
        add_rows(
            db,
            "results.all_store",
            "run_id per preferred row_count settings",
            (run, "visit", True, ROWS, "{}"),
        )
        rows = {"run_id": np.full(ROWS, run), "row_id": ids, "person_id": person, "visit_occurrence_id": ids}
        dated = {"per": ["visit"] * ROWS, "index_date": np.zeros(ROWS, "datetime64[D]")}
        db.append("results.all_store_row", pa.table(rows | dated))
        db.append("results.all_stratum_member", pa.table(rows | {"stratum_id": 1 + person % 2}))
        add_rows(db, "results.all_stratum", "run_id per stratum_id", (run, "visit", 1), (run, "visit", 2))
        for at, (name, values) in enumerate(table.items(), 1):
            columns = "run_id feature_id name concept_name domain statistic absent_means"
            absent = "zero" if name in COUNTS else "missing"
            statistic = {"died": "died", "rare": "flag", "result": "readmitted"}.get(name, "mean")
            add_rows(
                db, "results.all_feature", columns, (run, at, name, name, "observation", statistic, absent)
            )
            cells = pa.table(rows | {"feature_id": np.full(ROWS, at), "value": values.to_numpy()})
            db.append(
                "results.all_visit_feature",
                cells.filter(np.array(values != 0 if name in COUNTS else values.notna())),
            )
        log.publish("store")
    return sq.connect(target)


@pytest.fixture
def adata(hospital):
    adata = hospital.read_store()
    adata.obs["stratum"] = 1 + adata.obs["person_id"] % 2
    return adata


def assert_same(stored, in_memory):
    pd.testing.assert_frame_equal(
        stored, in_memory, check_dtype=False, check_names=False, rtol=1e-6, atol=1e-9
    )


def test_quality_metrics(hospital, adata):
    expected = quality_metrics(adata)
    assert_same(hospital.stored().quality_metrics()[expected.columns], expected)


@pytest.mark.parametrize("groupby", [None, "ward", "result"])
def test_table_one(hospital, adata, groupby):
    columns = [name for name in adata.var_names if name != groupby]
    settings = {
        "groupby": groupby,
        "categorical": ["died", "rare", "everywhere", "ward", "days"],
        "nonnormal": ["doses", "slope"],
    }
    assert_same(hospital.stored().table_one(columns, **settings), sq.tl.table_one(adata, columns, **settings))


def test_flags_are_counted_and_have_no_quartiles(hospital, adata):
    names = ["died", "result", "doses"]
    for table in hospital.stored().table_one(names), sq.tl.table_one(adata, names):
        yes = table[table["level"] == "1"].set_index("variable")
        assert yes["count"].to_dict() == visits()[1][["died", "result"]].sum().to_dict()
        assert table.dropna(subset="median")["variable"].tolist() == ["doses"]


@pytest.mark.parametrize(
    ("groupby", "method"),
    [("ward", "t-test"), ("ward", "wilcoxon"), ("result", "wilcoxon"), ("stratum", "t-test")],
)
def test_group_comparisons_with_errors_clustered_by_patient(hospital, adata, groupby, method):
    sq.tl.rank_features_groups(adata, groupby, num_cols_method=method)
    expected = sq.tl.rank_features_groups_df(adata)
    found = hospital.stored().rank_features_groups(groupby, num_cols_method=method)
    assert_same(found[expected.columns], expected)


def test_kaplan_meier_is_that_of_lifelines(hospital):
    table = visits()[1]
    for ward, curve in hospital.stored().kaplan_meier("days", "died", groupby="ward").items():
        own = table[table["ward"] == int(ward)]
        expected = KaplanMeierFitter().fit(own["days"], own["died"])
        np.testing.assert_allclose(curve["survival"], expected.predict(curve.index), atol=1e-12)


@pytest.mark.parametrize(("event", "groupby"), [("died", "ward"), ("rare", "ward"), ("died", "doses")])
def test_kaplan_meier_has_the_clustered_intervals_of_the_route_in_memory(hospital, adata, event, groupby):
    """Two wards have no rare event, and only a patient or two have the highest doses."""
    found = hospital.stored().kaplan_meier("days", event, groupby=groupby)
    expected = sq.tl.kaplan_meier(adata, "days", event, groupby=groupby)
    for curve, fitter in zip(found.values(), expected.values(), strict=True):
        assert_same(curve, fitter.table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda stored: stored.table_one(["dosis"]), "Did you mean 'doses'"),
        (lambda stored: stored.table_one(groupby="visit number"), "over 100 different values"),
        (lambda stored: stored.table_one(categorical="visit number"), "too many for categories"),
        (lambda stored: stored.rank_features_groups("everywhere"), "constant"),
        (lambda stored: stored.kaplan_meier("days", "doses"), "must be 0 or 1"),
        (lambda stored: stored.kaplan_meier("days", "result"), "missing='drop'"),
    ],
)
def test_refusals(hospital, call, message):
    with pytest.raises(sq.InputError, match=message):
        call(hospital.stored())
