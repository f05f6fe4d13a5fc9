"""Bias detection, scored by the share of planted associations that it reports."""

from typing import Any

import numpy as np

from benchmarks.analytics.cases import Case, Library, patients

PLANTED = ("f0", "f1", "f2")


def _with_proxies(features: int) -> Any:
    def make(library: Library, rows: int) -> Any:
        table = patients(rows, features).drop(columns="group")
        random = np.random.default_rng(1)
        table["sensitive"] = (random.random(rows) < 0.4).astype(float)
        for name in PLANTED:
            table[name] = 4 * table["sensitive"] + random.normal(size=rows)
        flags = list(table.columns[-1 - features // 5 :])
        table[flags] = (table[flags] > 0.5).astype(float)
        data = library.table(table)
        data.var["feature_type"] = np.where(data.var_names.isin(flags), "categorical", "numeric")
        return data

    return make


def _found(table: str, column: str) -> Any:
    def share(_: Any, result: Any) -> float:
        rows = result[table][result[table]["Sensitive Feature"] == "sensitive"]
        return float(np.isin(PLANTED, rows[column]).mean())

    return share


CASES = [
    Case(
        "detect_bias all features",
        _with_proxies(100),
        lambda library, data: library.pp.detect_bias(data, "all"),
        quality=_found("standardized_mean_differences", "Compared Feature"),
        quality_name="proxies found",
        target=10,
        make_to_warm_up=_with_proxies(5),
    ),
    Case(
        "detect_bias with forests",
        _with_proxies(12),
        lambda library, data: library.pp.detect_bias(data, ["sensitive"]),
        rows=1_500,
        quality=_found("feature_importances", "Predicted Feature"),
        quality_name="proxies found",
        target=10,
        make_to_warm_up=_with_proxies(5),
    ),
]
