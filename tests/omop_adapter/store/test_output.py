import json

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from analytics.reading.containers import read_anndata
from omop_adapter.errors import InputError
from omop_adapter.store import create_wide_views, export_store, matrix, read_store
from tests.omop_adapter.store.hospitals import GOUT, Hospital, built, untidy_hospital
from tests.support import query


def publish(db, run_id, name="main"):
    db.execute("runs/publish", name=name, step="store", run_id=run_id)


@pytest.fixture
def run_id(duck):
    untidy_hospital(seed=3).load(duck)
    return built(duck, per="visit")


def test_anndata_holds_the_tables_cells_dense_or_sparse(db, monkeypatch):
    monkeypatch.setattr(matrix, "_BLOCK_CELLS", 200)
    monkeypatch.setattr(matrix, "_BATCH_CELLS", 70)
    untidy_hospital(seed=3).load(db)
    publish(db, built(db))
    adata, sparse = read_store(db), read_store(db, sparse=True)
    cells = db.read("results.visit_feature").to_pandas()
    expected = cells.pivot(index="visit_occurrence_id", columns="feature_id", values="value")
    expected = expected.loc[adata.obs["visit_occurrence_id"], adata.var["feature_id"]].to_numpy()
    is_count = (adata.var["absent_means"] == "zero").to_numpy()
    assert np.isnan(expected[:, ~is_count]).any()
    assert_array_equal(adata.X, np.where(is_count, np.nan_to_num(expected), expected))
    assert_array_equal(sparse.X.toarray(), adata.X)
    assert (adata.X[:, ~is_count] == 0).any()
    assert (sparse.X.getnnz(axis=0)[~is_count] == adata.n_obs).all()


def test_features_can_be_chosen_when_reading(duck, run_id):
    chosen = read_store(duck, run_id, domains=["measurement"], statistics=["mean"], min_rows=10)
    assert set(chosen.var_names) == {"Creatinine, mean (mg/dL)", "Body weight, mean (kg)"}
    with pytest.raises(InputError, match="domains cannot be 'labs'"):
        read_store(duck, run_id, domains=["labs"])
    with pytest.raises(InputError, match="no row per person"):
        read_store(duck, run_id, per="person")
    with pytest.raises(InputError, match="There is no store"):
        read_store(duck)


@pytest.mark.parametrize("statistic", ["count", "mean", "died"])
def test_a_sparse_matrix_may_hold_one_kind_of_feature_or_none(duck, run_id, statistic):
    dense, sparse = (read_store(duck, run_id, statistics=statistic, sparse=each) for each in (False, True))
    assert_array_equal(sparse.X.toarray(), dense.X)


def test_a_matrix_too_large_for_memory_is_refused(duck, run_id, monkeypatch):
    monkeypatch.setattr(matrix, "_MOST_BYTES", 100)
    with pytest.raises(InputError, match="export to Parquet"):
        read_store(duck, run_id)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["store.h5ad", "store.zarr"])
def test_anndata_files_round_trip_and_can_be_replaced(duck, run_id, tmp_path, name):
    export_store(duck, tmp_path / name, run_id, min_rows=10, sparse=True)
    copy, original = read_anndata(export_store(duck, tmp_path / name, run_id)), read_store(duck, run_id)
    assert_array_equal(copy.X, original.X)
    assert copy.var["feature_id"].to_dict() == original.var["feature_id"].to_dict()
    assert copy.obs["person_id"].to_dict() == original.obs["person_id"].to_dict()


@pytest.mark.parametrize("name", ["store.h5ad", "store.zarr", "store.parquet"])
def test_a_store_without_features_is_still_written(duck, tmp_path, name):
    Hospital(1).load(duck)
    path = export_store(duck, tmp_path / name, built(duck, domains="drug"))
    assert len(pd.read_parquet(path) if name.endswith("parquet") else read_anndata(path)) == 1


def test_an_export_holds_only_numbers_and_text(duck, run_id, tmp_path):
    arrays = export_store(duck, tmp_path / "store.zarr", run_id).rglob(".zarray")
    described = [json.loads(path.read_text()) for path in arrays]
    assert {codec["id"] for each in described for codec in each["filters"] or ()} == {"vlen-utf8"}
    assert {each["compressor"]["id"] for each in described if each["compressor"]} <= {"blosc", "zstd"}

    types = set()
    with h5py.File(export_store(duck, tmp_path / "store.h5ad", run_id)) as file:
        file.visititems(lambda _, item: types.add(item.dtype) if isinstance(item, h5py.Dataset) else None)
    assert {kind.kind for kind in types if not h5py.check_string_dtype(kind)} == set("bif")


def test_parquet_has_a_column_for_each_feature(duck, run_id, tmp_path):
    table = pd.read_parquet(export_store(duck, tmp_path / "store.parquet", run_id))
    adata = read_store(duck, run_id)
    assert_array_equal(table[adata.var_names], adata.X)
    assert table["person_id"].tolist() == adata.obs["person_id"].tolist()


def test_an_export_never_replaces_an_ordinary_folder(duck, run_id, tmp_path):
    (tmp_path / "mine.zarr").mkdir()
    with pytest.raises(InputError, match="left alone"):
        export_store(duck, tmp_path / "mine.zarr", run_id)
    with pytest.raises(InputError, match="must end in"):
        export_store(duck, tmp_path / "store.xlsx", run_id)
    with pytest.raises(InputError, match=r"mine\.zarr could not be read"):
        read_anndata(tmp_path / "mine.zarr")


def test_a_wide_view_equals_the_matrix_and_follows_later_runs(db):
    untidy_hospital(seed=3).load(db)
    publish(db, built(db, per="visit"))
    assert create_wide_views(db) == ["visit_wide"]
    wide = db.fetch(query("SELECT * FROM results.visit_wide ORDER BY row_id")).to_pandas()
    assert_array_equal(wide.iloc[:, 4:], read_store(db).X)
    assert "creatinine_mean_mg_dl" in wide
    untidy_hospital(seed=4, persons=3).load(db)
    publish(db, built(db, per="visit"))
    assert db.count("results.visit_wide") == db.count("work.visit") != len(wide)


def test_more_features_than_postgresql_has_columns_go_into_several_views(db):
    hospital = Hospital(1)
    for concept_id in range(1, 1701):
        hospital.concept(concept_id, f'A "name"; {"too long " * 9}{concept_id}')
        hospital.condition(1, concept_id, 0)
    hospital.condition(1, GOUT, 0)
    hospital.load(db)
    publish(db, built(db, domains="condition"), "many")
    views = create_wide_views(db, "many")
    rows = [db.read(f"results.{view}").to_pandas().iloc[0, 4:] for view in views]
    assert (len(views), pd.concat(rows).index.nunique(), pd.concat(rows).sum()) == (2, 1701, 1701)
    assert create_wide_views(db, "many", domains=["drug"]) == []
    assert not set(views) & db.catalog("results").keys()
