"""The `[data]` of a study: where its rows come from, and which are kept."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import column, frame, require_numeric, unknown_name, var_positions
from analytics.reading.tables import read_table
from omop_adapter.errors import InputError
from omop_adapter.runs import MAIN, require_published
from omop_adapter.store import StoreSettings, read_store
from sequela.studies.type_checks import check_parameters

if TYPE_CHECKING:
    from anndata import AnnData

    from sequela.pipeline import Pipeline

_NOT_FOR_STUDIES = {"source", "query", "backed", "db", "run_id"}
_FILE_SETTINGS = ("phecodes", "ontology")


@dataclass(frozen=True)
class Data:
    store: str | None = None
    build: dict[str, Any] | None = None
    table: str | None = None
    read: dict[str, Any] = field(default_factory=dict)
    where: dict[str, Any] = field(default_factory=dict)
    features: list[str] | None = None
    obs: list[str] = field(default_factory=list)

    def checked(self, folder: Path) -> Data:
        """The same, with its files found from the study's `folder`."""
        if [self.store, self.build, self.table].count(None) != 2:
            raise InputError(
                f'Give one of store (such as "{MAIN}"), build (the settings of a store) and table.'
            )
        _check_settings(read_store if self.table is None else read_table, self.read)
        for name, condition in self.where.items():
            is_range = isinstance(condition, dict)
            if is_range and not (
                condition.keys() <= {"min", "max"}
                and all(type(each) in (int, float) for each in condition.values())
            ):
                raise InputError(f"where: {name!r} takes a value, a list of values, or numbers min and max.")
        if self.table is not None:
            return replace(self, table=found_file(folder, self.table))
        if self.build is None:
            return self
        _check_settings(StoreSettings, self.build)
        build: dict[str, Any] = self.build | {
            key: found_file(folder, self.build[key]) for key in _FILE_SETTINGS if key in self.build
        }
        if isinstance(build.get("cohort"), str):
            build["cohort"] = found_file(folder, build["cohort"])
        StoreSettings(**build)
        return replace(self, build=build)

    def load(self, pipeline: Pipeline) -> tuple[AnnData, str]:
        """The data, and a sentence on what they are."""
        adata, source = self._read(pipeline)
        words = [f"{adata.n_obs:,} rows from {source}"]
        is_kept = np.ones(adata.n_obs, bool)
        for name, condition in self.where.items():
            is_kept &= _meets(adata, name, condition)
            words.append(f"{is_kept.sum():,} after the condition on {name}")
        if not is_kept.any():
            raise InputError(f"No row is left: {', '.join(words)}.")
        adata.obs = adata.obs.assign(
            **{name: values.array for name, values in frame(adata, self.obs).items()}
        )
        positions = var_positions(adata, self.features)
        positions = positions[~adata.var_names[positions].isin(self.obs)]
        if not is_kept.all() or not np.array_equal(positions, np.arange(adata.n_vars)):
            adata = adata[is_kept][:, positions].copy()
        return adata, f"{', '.join(words)}; {adata.n_vars:,} features."

    def _read(self, pipeline: Pipeline) -> tuple[AnnData, str]:
        if self.table is not None:
            return read_table(self.table, **self.read), Path(self.table).name
        name = self.store or f"study-{pipeline.log.name}"
        if self.build is not None:
            settings = StoreSettings(**self.build)
            pipeline.date_events(pipeline.select_cohort(settings.chosen_cohort) or settings.persons)
            pipeline.build_store(settings, name, analyses=False, seed=0)
        adata = read_store(pipeline.db, require_published(pipeline.db, "store", name), **self.read)
        return adata, f"the store {name} (one per {adata.uns['sequela']['per']})"


def _check_settings(function: Callable[..., Any], given: Mapping[str, Any]) -> None:
    known = inspect.signature(function).parameters.keys() - _NOT_FOR_STUDIES
    for key in given:
        if key not in known:
            raise unknown_name("setting", key, sorted(known))
    check_parameters(function, given)


def found_file(folder: Path, name: str) -> str:
    path = folder / os.path.expanduser(name)  # noqa: PTH111 - pathlib raises on an unknown user
    if not name or not os.path.exists(path):  # noqa: PTH110 - pathlib raises on a name that is too long
        raise InputError(f"There is no file {path}.")
    return str(path.absolute())


def _meets(adata: AnnData, name: str, condition: Any) -> np.ndarray:
    """A missing value meets no condition."""
    values = column(adata, name)
    if not isinstance(condition, dict):
        return values.isin(condition if isinstance(condition, list) else [condition]).to_numpy(bool)
    require_numeric(values.to_frame())
    return (
        values.between(condition.get("min", -np.inf), condition.get("max", np.inf))
        .fillna(False)
        .to_numpy(bool)
    )
