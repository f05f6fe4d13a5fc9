import sqlite3

import anndata
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy
from numpy.testing import assert_array_equal

from analytics.data import column, frame, numeric_matrix, patient_groups, recorded_steps
from analytics.reading import datasets, read_table
from omop_adapter.database import Database
from omop_adapter.errors import InputError

BIG = 2**62 + 1
TABLE = pd.DataFrame(
    {
        "stay": pd.array([BIG, None, BIG + 2], "Int64"),
        "age": [71.5, np.nan, 40.25],
        "a1c": ["None", ">7", "?"],
        "code": ["007", "010", "250"],
        "died": [True, False, True],
        "admitted": pd.to_datetime(["2020-01-31", "2021-12-01", None]),
    }
)


def check(adata):
    assert adata.obs["stay"].tolist() == [BIG, pd.NA, BIG + 2]
    assert adata.obs["admitted"].tolist()[:2] == ["2020-01-31", "2021-12-01"]
    assert adata.var["feature_type"].to_dict() == {
        "age": "numeric",
        "a1c": "categorical",
        "code": "categorical",
        "died": "categorical",
    }
    assert column(adata, "a1c").tolist() == ["None", ">7", np.nan]
    assert column(adata, "code").tolist() == ["007", "010", "250"]
    assert_array_equal(numeric_matrix(adata, ["age", "died"]), [[71.5, 1], [np.nan, 0], [40.25, 1]])


def read_text(tmp_path, text, **options):
    (tmp_path / "table.csv").write_text(text)
    return read_table(tmp_path / "table.csv", **options)


WRITERS = {
    "t.csv": lambda path: TABLE.to_csv(path, index=False),
    "t.csv.gz": lambda path: TABLE.to_csv(path, sep=";", decimal=","),
    "t.parquet": TABLE.to_parquet,
    "t.xlsx": lambda path: TABLE.astype({"stay": "string"}).to_excel(path, index=False, startrow=2),
    "t.h5ad": lambda path: read_table(TABLE).write_h5ad(path),
    "t.zarr": lambda path: read_table(TABLE).write_zarr(path),
}


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    check(read_table(tmp_path / name))


def test_frames_are_read_and_left_alone():
    given = TABLE.copy()
    adata = read_table(given)
    check(adata)
    check(read_table(pa.Table.from_pandas(given)))
    adata.X[:], adata.obs["stay"] = 0, 0
    pd.testing.assert_frame_equal(given, TABLE)
    assert recorded_steps(adata)[0]["step"] == "read_table"


def test_sqlite_by_file_connection_and_engine(tmp_path):
    path = tmp_path / "t.db"
    connection = sqlite3.connect(path)
    TABLE.to_sql("stays", connection, index=False)
    for source in (
        path,
        connection,
        sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool),
    ):
        check(read_table(source, query="SELECT * FROM stays"))
    connection.close()
    with pytest.raises(InputError, match="query="):
        read_table(path)


def test_a_query_on_either_engine(target):
    with Database(target).transaction():
        pass
    adata = read_table(
        target, query=f"SELECT * FROM (VALUES ({BIG}, 1.5, 'x'), (NULL, 2, NULL)) AS t(id, dose, ward);"
    )
    assert adata.obs["id"].tolist() == [BIG, pd.NA]
    assert frame(adata).to_dict("list") == {"dose": [1.5, 2], "ward": ["x", np.nan]}


def test_a_duckdb_connection():
    assert read_table(duckdb.connect(), query="SELECT range AS n FROM range(3)").X.ravel().tolist() == [
        0,
        1,
        2,
    ]


def test_types_and_missing_values_can_be_overridden(tmp_path):
    text = "id,ward,weight\n1,3,-99\n2,5,70\n2,3,unknown\n"
    adata = read_text(
        tmp_path,
        text,
        patient_column="id",
        feature_types={"ward": "categorical"},
        missing_values=[-99, "unknown"],
    )
    assert column(adata, "ward").tolist() == ["3", "5", "3"]
    assert_array_equal(column(adata, "weight"), [np.nan, 70, np.nan])
    assert patient_groups(adata).tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="line 4: weight"):
        read_text(tmp_path, text, feature_types={"weight": "numeric"})
    with pytest.raises(InputError, match="Did you mean 'weight'"):
        read_text(tmp_path, text, columns_obs_only="wieght")


def test_na_is_missing_only_where_numbers_show_it(tmp_path):
    assert column(read_text(tmp_path, "ion,n\nNA,1\nK,2\n"), "ion").tolist() == ["NA", "K"]
    assert column(read_text(tmp_path, "ion,n\nNA,NA\nK,2\n"), "ion").tolist() == [np.nan, "K"]
    assert column(read_text(tmp_path, "glucose,n\nNone,1\nNone,2\n"), "glucose").tolist() == ["None", "None"]


def test_ids_saved_as_floats_keep_their_digits_and_a_total_is_reported(tmp_path):
    with pytest.warns(UserWarning, match="line 4: looks like a total"):
        adata = read_text(tmp_path, f"ward,Person ID\na,{BIG}.0\nb,{BIG + 1}.0\nTotal,\n")
    assert adata.obs["person_id"].tolist()[:2] == [f"{BIG}.0", f"{BIG + 1}.0"]


def test_a_stray_word_among_numbers_is_reported(tmp_path):
    with pytest.warns(UserWarning, match="line 22: crp is read as text"):
        read_text(tmp_path, "crp\n" + "4.5\n" * 20 + "<5\n")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("ward,n\nICU,1\nA+,2\nA-,3\nicu,4\n", "line 5: ward differs only in letter case.* line 2"),
        ("id,cost\n1,12\n2,(3.5)\n3,$4\n", "line 4: cost is read as text, since its numbers have units"),
        ("id,start_date\n1,43861\n", "start_date is read as numbers"),
        (",,a,b\n1,2.5,3,x\n2,1.5,4,y\n", "Is the header missing"),
    ],
)
def test_what_was_probably_not_meant_is_pointed_out(tmp_path, text, doubt):
    with pytest.warns(UserWarning, match=doubt):
        read_text(tmp_path, text)


def test_columns_without_names_keep_their_values(tmp_path):
    adata = read_text(tmp_path, "a,b,c,,,\n" + "1,2,3,,,\n" + "4,5,,6,7,\n")
    assert frame(adata).iloc[1].dropna().to_dict() == {"a": 4, "b": 5, "column_4": 6, "column_5": 7}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,n\n01/02/2024,1\n03/04/2024,2\n", "line 2: day"),
        ("a,a\n1,2\n", "more than one column named"),
        ("1.0,1.0\n2,3\n", "no header line"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)


@pytest.mark.filterwarnings("ignore:Observation names")
def test_a_frame_of_columns_is_a_copy_even_with_repeated_row_names():
    adata = read_table(pd.DataFrame({"x": [2.0, 3], "y": [4.0, 5]}, ["a", "a"]), columns_obs_only="y")
    taken = frame(adata, ["y", "x"])
    assert taken.to_numpy().tolist() == [[4, 2], [5, 3]]
    taken.iloc[0] = 0
    assert (adata.X[0, 0], adata.obs["y"].iloc[0]) == (2, 4)


def test_text_in_a_matrix_of_objects_is_understood():
    adata = anndata.AnnData(np.array([[1.5, "x"], [None, "y"]], object), var=pd.DataFrame(index=["n", "t"]))
    assert column(adata, "t").tolist() == ["x", "y"]
    assert_array_equal(numeric_matrix(adata, "n"), [[1.5], [np.nan]])
    with pytest.raises(InputError, match=r"'t'.*encode"):
        numeric_matrix(adata)


def test_the_public_sets_have_their_published_counts(shared_data, mimic):
    assert (mimic.shape, column(mimic, "aline_flg").sum(), column(mimic, "bmi").isna().sum()) == (
        (1776, 46),
        984,
        466,
    )
    heart = datasets.heart_disease(shared_data / "tab-heart-disease")
    assert (heart.n_obs, (column(heart, "num") > 0).sum(), np.isnan(heart.X).sum()) == (303, 139, 6)
    assert column(datasets.nhefs(shared_data / "tab-causal"), "qsmk").agg(["size", "sum"]).tolist() == [
        1566,
        403,
    ]
    earnings = frame(datasets.lalonde(shared_data / "tab-causal")).groupby("treat")["re78"].mean()
    assert round(earnings[1] - earnings[0]) == 1794
    assert datasets.lalonde(shared_data / "tab-causal", controls="cps").n_obs == 185 + 15_992
    with pytest.raises(InputError, match=r"holds no nhefs_complete\.csv"):
        datasets.nhefs(shared_data / "tab-heart-disease")


def test_physionet_by_the_hour(shared_data):
    hours = datasets.physionet2012(shared_data / "tab-physionet-2012", hourly=True)
    deaths = hours.obs.groupby("person_id")["In-hospital_death"].first()
    assert (len(deaths), deaths.sum()) == (4000, 554)
    first = frame(hours[:1], ["person_id", "hour", "Age", "Height", "ICUType", "GCS"]).iloc[0]
    assert first.dropna().tolist() == [132539, 0, 54, "Surgical", 15]
