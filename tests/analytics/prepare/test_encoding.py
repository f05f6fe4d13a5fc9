import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from analytics import pp
from analytics.data import column, frame
from analytics.reading import read_table
from omop_adapter.errors import InputError

TABLE = pd.DataFrame(
    {"ward": ["b", "a/c", "b"], "stage": [3, 1, 2], "mg/dL": [0.1, 0.2, 0.3], "sex": ["f", "m", "f"]}
)


def test_one_hot_matches_pandas_and_keeps_other_values_exactly(tmp_path):
    adata = read_table(TABLE)
    adata.layers["other"] = adata.X + 1
    encoded = pp.encode(adata, autodetect=True, prefix="")
    expected = pd.get_dummies(TABLE, dtype=float)
    assert sorted(encoded.var_names) == sorted(expected)
    assert_array_equal(frame(encoded, list(expected)), expected)
    assert_array_equal(column(encoded, "stage", "other"), [4, 2, 3])
    assert encoded.obs["ward"].tolist() == ["b", "a/c", "b"]
    assert adata.n_vars == 4
    pp.qc_metrics(encoded)
    pp.scale_norm(encoded)
    pp.qc_lab_measurements(encoded)
    encoded.write_h5ad(tmp_path / "t.h5ad")
    assert anndata.read_h5ad(tmp_path / "t.h5ad").var["unencoded_var_names"].tolist()[:3] == [
        "ward",
        "ward",
        "sex",
    ]


def test_modes_by_feature_and_a_second_encoding():
    first = pp.encode(read_table(TABLE), encodings={"label": ["ward"], "one-hot": ["stage"]})
    assert first.to_df().iloc[:, :4].to_dict("list") == {
        "ehrapycat_ward": [1, 0, 1],
        "ehrapycat_stage_1": [0, 1, 0],
        "ehrapycat_stage_2": [0, 0, 1],
        "ehrapycat_stage_3": [1, 0, 0],
    }
    second = pp.encode(first, autodetect=True)
    assert list(second.var_names) == ["ehrapycat_sex_f", "ehrapycat_sex_m", *first.var_names[:-1]]
    assert_array_equal(pp.encode(second, autodetect=True).X, second.X)


def test_an_ehrapy_matrix_of_objects_is_encoded():
    adata = anndata.AnnData(TABLE.to_numpy(object), var=pd.DataFrame(index=TABLE.columns))
    assert_array_equal(pp.encode(adata, autodetect=True).X, pp.encode(read_table(TABLE), autodetect=True).X)


def test_an_id_and_a_wrong_request_are_refused():
    with pytest.raises(InputError, match=r"'name' has 10,001.*columns_obs_only"):
        pp.encode(read_table(pd.DataFrame({"name": np.char.add("p", np.arange(10_001).astype(str))})), True)
    with pytest.raises(InputError, match="two encodings"):
        pp.encode(read_table(TABLE), encodings={"label": ["ward"], "one-hot": ["ward"]})
    with pytest.raises(InputError, match="autodetect=True"):
        pp.encode(read_table(TABLE))


def test_a_kept_layer_is_encoded_too(mixed):
    wards = pd.get_dummies(column(mixed, "ward").dropna(), dtype=float)
    mixed.layers["raw"] = mixed.X.copy()
    pp.scale_norm(mixed)
    raw = frame(pp.encode(mixed, autodetect=True), layer="raw").filter(like="ward").dropna()
    np.testing.assert_array_equal(raw, wards)


def test_imputed_rows_and_a_slash_do_not_hide_a_category():
    race = np.repeat([None, "a", "b"], [5, 120, 100])
    table = pd.DataFrame({"race/ethnicity": race, "payer": np.repeat([None, "x", "y"], [5, 120, 100])})
    adata = pp.encode(read_table(table), autodetect=True)
    pp.simple_impute(adata)
    found = pp.detect_bias(adata, ["race/ethnicity"], run_feature_importances=False)
    assert set(found["categorical_value_counts"]["Category"]) == {"x", "y"}
