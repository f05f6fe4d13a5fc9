"""Quality and preparation steps, with the error of each imputer on hidden values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.analytics.cases import SHARED_DATA, Case, Library, patients


def table(features: int = 100, missing: float = 0.2) -> Callable[[Library, int], Any]:
    return lambda lib, rows: lib.table(patients(rows, features, missing), obs=["group"])


def positive(lib: Library, rows: int) -> Any:
    frame = patients(rows)
    return lib.table(np.exp(frame.drop(columns="group") / 4).round())


def with_text(lib: Library, rows: int) -> Any:
    frame, random = patients(rows, 90, 0.2), np.random.default_rng(1)
    return lib.table(frame.assign(**{f"t{at}": random.choice(list("vwxyz"), rows) for at in range(9)}))


def over_time(lib: Library, rows: int) -> Any:
    """Twenty features at ten times: as a layer for ehrapy, and as ten rows for each patient for Sequela."""
    frame = patients(rows * 10, 20, 0.5).drop(columns="group")
    if lib.is_ours:
        frame["person_id"], frame["hour"] = np.divmod(np.arange(len(frame)), 10)
        return lib.table(frame, obs=["hour"])
    data = lib.table(frame.iloc[:rows])
    return type(data)(
        var=data.var, layers={"times": frame.to_numpy().reshape(rows, 10, 20).swapaxes(1, 2).copy()}
    )


def mimic(rows: int) -> pd.DataFrame:
    frame = pd.read_csv(SHARED_DATA / "tab-mimic2-iac" / "full_cohort_data.csv").select_dtypes("number")
    return frame.loc[:, frame.nunique() > 24].iloc[:rows].astype(float)


def narrow_mimic(rows: int) -> pd.DataFrame:
    """Every other feature, since ehrapy's forests take a second for each."""
    return mimic(rows).iloc[:, ::2]


def hidden(source: Callable[[int], pd.DataFrame]) -> Callable[[Library, int], Any]:
    """A table with a fifth of its values hidden, and all of them in a layer."""

    def make(lib: Library, rows: int) -> Any:
        truth = source(rows)
        is_hidden = np.random.default_rng(2).random(truth.shape) < 0.2
        data = lib.table(truth.mask(is_hidden))
        data.layers["hidden"] = truth.where(is_hidden).to_numpy()
        return data

    return make


def imputation_error(data: Any, _: Any) -> float:
    """The root mean square error, in standard deviations of each feature."""
    truth = data.layers["hidden"]
    return np.sqrt(np.nanmean(np.square((np.asarray(data.X, float) - truth) / np.nanstd(truth, axis=0))))


def simulated(features: int) -> Callable[[int], pd.DataFrame]:
    return lambda rows: patients(rows, features).drop(columns="group")


def step(name: str, make: Any = None, rows: int = 20_000, **settings: Any) -> Case:
    return Case(name, make or table(), lambda lib, data: getattr(lib.pp, name)(data, **settings), rows)


def imputer(name: str, label: str, source: Any, rows: int, by_default: bool = True) -> Case:
    def run(lib: Library, data: Any) -> None:
        getattr(lib.pp, name)(data)

    return Case(
        f"{name} {label}",
        hidden(source),
        run,
        rows,
        imputation_error,
        "error",
        target=1 if name == "knn_impute" else 10,
        by_default=by_default,
        make_to_warm_up=hidden(simulated(2)),
    )


def track(lib: Library, data: Any) -> None:
    tracker = lib.tl.CohortTracker(data)
    tracker(data, label="All")
    tracker(data[data.obs["f0"] > 0], label="Chosen")


def in_obs(lib: Library, rows: int) -> Any:
    return lib.table(patients(rows, 8), obs=["f0", "f1", "f2", "f3", "group"])


ALL = [f"f{at}" for at in range(100)]

CASES = [
    step("qc_metrics"),
    step("qc_lab_measurements"),
    step("filter_features", min_obs=100),
    step("filter_observations", min_vars=80),
    step("missing_data_mask"),
    step("winsorize", vars=ALL, limits=(0.01, 0.01)),
    step("clip_quantile", vars=ALL, limits=(-3, 3)),
    step("mcar_test", table(20), 5_000),
    step("summarize_measurements", table(20)),
    step("variable_correlations", table(30)),
    Case("CohortTracker", in_obs, track, 20_000),
    Case(
        "stratified_table_one",
        in_obs,
        lambda lib, data: lib.tl.stratified_table_one(data, groupby="group"),
        20_000,
    ),
    step("encode", with_text, autodetect=True),
    step("explicit_impute", replacement=0),
    step("simple_impute"),
    Case(
        "locf_impute",
        over_time,
        lambda lib, data: lib.pp.locf_impute(data, layer=None if lib.is_ours else "times"),
    ),
    imputer("knn_impute", "simulated", simulated(100), 10_000),
    imputer("knn_impute", "MIMIC-II", mimic, 1_776),
    imputer("miss_forest_impute", "simulated", simulated(20), 2_000, by_default=False),
    imputer("miss_forest_impute", "MIMIC-II", narrow_mimic, 600),
    imputer("mice_forest_impute", "simulated", simulated(20), 2_000, by_default=False),
    imputer("mice_forest_impute", "MIMIC-II", narrow_mimic, 600),
    *map(step, ["scale_norm", "minmax_norm", "maxabs_norm", "robust_scale_norm", "quantile_norm"]),
    step("power_norm", rows=5_000),
    step("log_norm", positive),
    # With a missing value, ehrapy finds no minimum and changes nothing.
    step("offset_negative_values", table(missing=0)),
    step("combat", table(missing=0), key="group"),
    step("regress_out", table(missing=0), 5_000, keys="group"),
    step("sample", fraction=0.5),
    step("highly_variable_features", positive),
]
