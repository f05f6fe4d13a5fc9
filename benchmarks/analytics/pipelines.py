"""Whole analyses, each in a fresh process: from quality metrics to ranked features."""

from __future__ import annotations

from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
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


def on_disk(suffix: str) -> Any:
    """A file of 1,000 features. Another process writes it, so that its memory does not count."""

    def make(_: Library, rows: int) -> tuple[TemporaryDirectory[str], Path]:
        folder = TemporaryDirectory()
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write, path := Path(folder.name) / f"visits.{suffix}", rows).result()
        return folder, path

    return make


def _write(path: Path, rows: int) -> None:
    data = import_module("anndata").AnnData(patients(rows, 1_000).drop(columns="group").to_numpy())
    getattr(data, f"write_{path.suffix[1:]}")(path)


def out_of_core(lib: Library, file: tuple[Any, Path]) -> None:
    data = import_module("sequela").read_table(file[1], backed="r+")
    lib.pp.scale_norm(data)
    lib.pp.pca(data)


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
    Case(
        "pipeline large",
        simulated,
        analyse,
        100_000,
        target=10,
        fresh=True,
        halves_memory=True,
        by_default=False,
    ),
    Case(
        "pipeline Diabetes-130",
        diabetes,
        analyse,
        101_766,
        target=5,
        fresh=True,
        halves_memory=True,
        by_default=False,
    ),
    Case(
        "pipeline biobank",
        biobank,
        benchmark_of_paper,
        488_170,
        fresh=True,
        has_peer=False,
        most_megabytes=4_000,
        by_default=False,
    ),
    *(
        Case(
            f"out of core {suffix}",
            on_disk(suffix),
            out_of_core,
            50_000,
            fresh=True,
            has_peer=False,
            most_megabytes=200,
            by_default=suffix == "zarr",
        )
        for suffix in ("zarr", "h5ad")
    ),
]
