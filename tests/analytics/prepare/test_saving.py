import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from analytics import pp
from analytics.data import dense
from omop_adapter.errors import InputError

SETTINGS = {
    "clip_quantile": {"limits": (0.1, 0.9), "quantiles": True},
    "combat": {"key": "site", "covariates": "age"},
    "encode": {"autodetect": True},
    "explicit_impute": {"replacement": {"a": 0, "ward": "unknown"}},
    "filter_features": {"min_obs": 165},
    "locf_impute": {"patient_key": "site", "time_key": "age"},
    "log_norm": {"offset": 100},
    "mice_forest_impute": {"iterations": 1, "n_estimators": 4},
    "minmax_norm": {"clip": True},
    "miss_forest_impute": {"max_iter": 1, "n_estimators": 4},
    "regress_out": {"keys": ["site", "age"]},
    "scale_norm": {"group_key": "site"},
}
FITTED = [name for name in pp.__all__ if name != "Preprocessor" and hasattr(getattr(pp, name), "fit")]


@pytest.fixture
def halves(mixed):
    mixed.obs = mixed.obs.assign(site=np.resize(["north", "south", "east"], 300), age=np.arange(300) % 70)
    return mixed[:200].copy(), mixed[200:].copy()


@pytest.mark.parametrize("name", FITTED)
def test_every_fitted_step_does_the_same_after_saving(halves, tmp_path, name):
    train, new = halves
    steps = pp.Preprocessor([(name, SETTINGS.get(name, {}))]).fit(train)
    steps.save(tmp_path / "steps.npz", with_patient_data=True)
    before, after = steps.transform(new), pp.Preprocessor.load(tmp_path / "steps.npz").transform(new)
    assert not np.array_equal(after.X, new.X, equal_nan=True)
    np.testing.assert_array_equal(after.X, before.X)
    assert after.var.equals(before.var)
    assert after.uns["sequela"] == before.uns["sequela"]


def test_sparse_training_rows_are_saved_only_when_allowed(halves, tmp_path):
    train, new = halves
    train.X = sparse.csr_matrix(train.X)
    steps, path = pp.Preprocessor(["knn_impute"]).fit(train), tmp_path / "steps.npz"
    with pytest.raises(InputError, match="would hold patient data"):
        steps.save(path)
    assert not path.exists()
    steps.save(path, with_patient_data=True)
    np.testing.assert_array_equal(dense(pp.Preprocessor.load(path).transform(new).X), steps.transform(new).X)


@pytest.mark.slow
def test_another_process_scales_new_rows_by_the_training_rows(halves, tmp_path):
    train, new = halves
    pp.Preprocessor(["simple_impute", "scale_norm"]).fit(train).save(tmp_path / "steps")
    new.write_h5ad(tmp_path / "new.h5ad")
    script = """import sequela as sq
print(sq.pp.Preprocessor.load("steps").transform(sq.read_table("new.h5ad")).X[:, 0].tolist())"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    known, asked = (np.nan_to_num(each.X[:, 0], nan=np.nanmean(train.X[:, 0])) for each in halves)
    np.testing.assert_allclose(json.loads(printed), (asked - known.mean()) / known.std(), atol=1e-12)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"format": 2, "value": ["known", "math:sqrt"]}, "damaged"),
        ({"format": 2, "value": ["known", "analytics.data.storing:save"]}, "damaged"),
        ({"format": 0, "value": None}, "another version"),
        (None, "damaged"),
    ],
)
def test_a_file_that_save_did_not_write_is_refused(tmp_path, contents, message):
    path = tmp_path / "steps.npz"
    path.write_text("age,sex")
    if contents:
        np.savez(path, contents=np.frombuffer(json.dumps(contents).encode(), np.uint8))
    with pytest.raises(InputError, match=message):
        pp.Preprocessor.load(path)
