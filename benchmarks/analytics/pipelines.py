"""Whole analyses, each in a fresh process: from quality metrics to ranked features."""

from __future__ import annotations

from typing import Any

import pandas as pd

from benchmarks.analytics.cases import SHARED_DATA, Case, Library, patients

_NOT_FEATURES = ["encounter_id", "patient_nbr", "diag_1", "diag_2", "diag_3"]


def simulated(lib: Library, rows: int) -> Any:
    return lib.table(patients(rows, 100, 0.2))


def diabetes(lib: Library, rows: int) -> Any:
    """Without the diagnosis codes, whose 2,250 indicators ehrapy holds as a dense matrix."""
    visits = pd.read_csv(
        SHARED_DATA / "tab-diabetes-130" / "diabetic_data.csv.zip", nrows=rows, keep_default_na=False
    )
    return lib.table(visits.drop(columns=_NOT_FEATURES).replace("?", "unknown"))


def biobank(lib: Library, rows: int) -> Any:
    return lib.table(patients(rows, 261, 0.3), obs=["group"])


def analyse(lib: Library, data: Any) -> Any:
    lib.pp.qc_metrics(data)
    data = lib.pp.encode(data, autodetect=True)
    numeric = list(data.var_names[data.var["feature_type"] == "numeric"])
    lib.pp.knn_impute(data, numeric)
    lib.pp.winsorize(data, vars=numeric, limits=(0.01, 0.01))
    cluster(lib, data)
    lib.tl.umap(data)
    lib.tl.rank_features_groups(data, groupby="leiden")
    return data


def benchmark_of_paper(lib: Library, data: Any) -> Any:
    lib.pp.qc_metrics(data)
    lib.pp.filter_features(data, min_obs=int(0.3 * data.n_obs))
    lib.pp.knn_impute(data)
    cluster(lib, data)
    return data


def cluster(lib: Library, data: Any) -> None:
    lib.pp.scale_norm(data)
    lib.pp.pca(data)
    lib.pp.neighbors(data)
    lib.tl.leiden(data)


# ehrapy takes minutes on the large ones, so they run only when named: --only 'pipeline*'.
CASES = [
    Case("pipeline small", simulated, analyse, 3_000, target=4, fresh=True),
    Case("pipeline large", simulated, analyse, 100_000, target=10, fresh=True, by_default=False),
    Case("pipeline Diabetes-130", diabetes, analyse, 101_766, target=5, fresh=True, by_default=False),
    Case(
        "pipeline biobank", biobank, benchmark_of_paper, 488_170, fresh=True, has_peer=False, by_default=False
    ),
]
