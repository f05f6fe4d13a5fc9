"""Reads a stored matrix, whole as AnnData or in blocks of rows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from omop_adapter.database import Database, Name
from omop_adapter.errors import InputError
from omop_adapter.schema.results.store import Feature
from omop_adapter.store.features import column_order
from omop_adapter.store.settings import DOMAINS, as_tuple, require_among

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

FeatureRow = Mapping[str, Any]

_BATCH_CELLS = 250_000
_BLOCK_CELLS = 2_000_000
_SMALL_BYTES = 2**28
_MOST_BYTES = 2**33
_FLAGS = {"flag", "sex", "race", "ethnicity", "visit_type", "died_in_visit", "died", "readmitted"}


def is_flag(feature: FeatureRow) -> bool:
    """Whether it is 0 or 1 by its nature. A count is a number, even where it never exceeds 1."""
    return feature["statistic"] in _FLAGS


@dataclass(frozen=True)
class StoredMatrix:
    """One matrix of one run, still in the database."""

    db: Database
    run_id: int
    per: str
    row_count: int
    settings: str

    @classmethod
    def of_run(cls, db: Database, run_id: int | None = None) -> list[StoredMatrix]:
        """The matrices of a run, or of the published main store, with the preferred one last."""
        rows = db.fetch("store/matrices", run_id=run_id).to_pylist()
        if not rows:
            raise InputError(
                f"There is no store{f' of run {run_id}' if run_id else ''}. Run `sequela store`."
            )
        return [cls(db, row["run_id"], row["per"], row["row_count"], row["settings"]) for row in rows]

    @classmethod
    def open(cls, db: Database, run_id: int | None = None, per: str | None = None) -> StoredMatrix:
        """One matrix of a run; unless told, that of visits if there is one."""
        for matrix in cls.of_run(db, run_id):
            if per in (None, matrix.per):
                return matrix
        raise InputError(f"This store has no row per {per}. Build one with per={per!r}.")

    @property
    def parameters(self) -> dict[str, Any]:
        """What a query needs to find this matrix's cells."""
        return {"run_id": self.run_id, "per": self.per, "cells": Name(f"results.all_{self.per}_feature")}

    def features(
        self,
        domains: Collection[str] | None = None,
        statistics: Collection[str] | None = None,
        min_rows: int = 1,
    ) -> list[dict[str, Any]]:
        """Rows of `feature` in column order, each with its number of `cells`."""
        domains = as_tuple(DOMAINS if domains is None else domains)
        require_among("domains", domains, DOMAINS)
        rows = self.db.fetch("store/matrix_features", min_rows=min_rows, **self.parameters).to_pylist()
        wanted = (
            row
            for row in rows
            if row["domain"] in domains and (statistics is None or row["statistic"] in as_tuple(statistics))
        )
        return sorted(wanted, key=column_order)

    def rows(self) -> pa.Table:
        """Whom and when each row stands for, in order."""
        rows = self.db.fetch("store/matrix_rows", **self.parameters)
        return rows if self.per == "visit" else rows.drop_columns("visit_occurrence_id")

    def blocks(
        self, features: Sequence[FeatureRow], row_ids: np.ndarray | None = None, least_rows: int = 1
    ) -> Iterator[np.ndarray]:
        """Consecutive rows, or the given ones, as dense arrays of bounded size. NaN is unmeasured."""
        total = self.row_count if row_ids is None else len(row_ids)
        height = max(_BLOCK_CELLS // max(len(features), 1), least_rows)
        absent = absent_values(features)
        batches = self.cells(features, row_ids)
        rows, columns, values = np.empty(0, int), np.empty(0, int), np.empty(0)
        for top in range(0, total, height):
            block = np.tile(absent, (min(height, total - top), 1))
            while True:
                inside = np.searchsorted(rows, top + height)
                block[rows[:inside] - top, columns[:inside]] = values[:inside]
                rows, columns, values = rows[inside:], columns[inside:], values[inside:]
                if len(rows) or (batch := next(batches, None)) is None:
                    break
                rows, columns, values = batch
            yield block

    def choose_columns(self, features: Sequence[FeatureRow]) -> None:
        """Make `work.store_column`, with each feature's position."""
        columns = {
            "feature_id": pa.array([feature["feature_id"] for feature in features], pa.int64()),
            "position": np.arange(len(features)),
        }
        self.db.upload("work.store_column", pa.table(columns))

    def cells(
        self, features: Sequence[FeatureRow], row_ids: np.ndarray | None = None
    ) -> Iterator[list[np.ndarray]]:
        """Batches of (row, column, value) in order of row. Chosen rows are numbered as they were given."""
        self.choose_columns(features)
        if row_ids is not None:
            self.db.upload(
                "work.store_chosen", pa.table({"row_id": row_ids, "position": np.arange(len(row_ids))})
            )
        query = "store/matrix_cells" if row_ids is None else "store/chosen_cells"
        for batch in self.db.stream(query, batch_rows=_BATCH_CELLS, **self.parameters):
            yield [column.to_numpy() for column in batch.columns]


def absent_values(features: Sequence[FeatureRow]) -> np.ndarray:
    """What each feature is in a row that has no cell for it."""
    return np.array([0.0 if feature["absent_means"] == "zero" else np.nan for feature in features])


def read_store(
    db: Database,
    run_id: int | None = None,
    *,
    per: str | None = None,
    domains: Collection[str] | None = None,
    statistics: Collection[str] | None = None,
    min_rows: int = 1,
    sparse: bool | None = None,
) -> AnnData:
    """A store as AnnData: the published main one, or that of `run_id`.

    An unmeasured value is NaN, in a sparse matrix too. Unless `sparse` says which, X is dense while it is
    small or a sparse one would be no smaller. `min_rows` leaves out features that fewer rows have.
    """
    from anndata import AnnData

    matrix = StoredMatrix.open(db, run_id, per)
    features = matrix.features(domains, statistics, min_rows)
    return AnnData(
        _values(matrix, features, sparse),
        obs=_row_frame(matrix),
        var=_feature_frame(features),
        uns={"sequela": {"run_id": matrix.run_id, "per": matrix.per, "settings": matrix.settings}},
    )


def _values(matrix: StoredMatrix, features: Sequence[FeatureRow], sparse: bool | None) -> Any:
    shape = matrix.row_count, len(features)
    stored = sum(each["cells"] if each["absent_means"] == "zero" else matrix.row_count for each in features)
    dense_bytes, sparse_bytes = 8 * shape[0] * shape[1], 12 * stored
    if sparse is None:
        sparse = dense_bytes > max(_SMALL_BYTES, sparse_bytes)
    if (size := sparse_bytes if sparse else dense_bytes) > _MOST_BYTES:
        raise InputError(
            f"{shape[0]:,} rows by {shape[1]:,} features would take {size / 2**30:.0f} GB, and the limit "
            f"is {_MOST_BYTES // 2**30}. Choose domains, statistics or min_rows, or export to Parquet."
        )
    return _sparse(matrix, features) if sparse else _dense(matrix, features)


def _dense(matrix: StoredMatrix, features: Sequence[FeatureRow]) -> np.ndarray:
    values, top = np.empty((matrix.row_count, len(features))), 0
    for block in matrix.blocks(features):
        values[top : top + len(block)] = block
        top += len(block)
    return values


def _sparse(matrix: StoredMatrix, features: Sequence[FeatureRow]) -> Any:
    """Only counts and flags leave their zeros out. Every other cell is stored, be it zero or NaN."""
    from scipy.sparse import csr_matrix, hstack

    is_count = np.array([feature["absent_means"] == "zero" for feature in features], bool)
    counted, measured = np.flatnonzero(is_count), np.flatnonzero(~is_count)
    no_cells = [np.empty(0, int), np.empty(0, int), np.empty(0)]
    batches = matrix.cells([features[column] for column in counted.tolist()])
    rows, columns, values = map(np.concatenate, zip(no_cells, *batches, strict=True))
    counts = csr_matrix((values, (rows, columns)), shape=(matrix.row_count, len(counted)))
    full = _dense(matrix, [features[column] for column in measured.tolist()])
    columns = np.tile(np.arange(len(measured), dtype=np.int32), len(full))
    row_starts = np.arange(len(full) + 1) * len(measured)
    both = hstack([counts, csr_matrix((full.ravel(), columns, row_starts), shape=full.shape)], format="csr")
    return both[:, np.argsort(np.concatenate([counted, measured]))].sorted_indices()


def _row_frame(matrix: StoredMatrix) -> pd.DataFrame:
    rows = matrix.rows().to_pandas(date_as_object=False)
    # h5ad has no type for dates.
    days = rows["index_date"].astype("category")
    rows["index_date"] = days.cat.rename_categories(days.cat.categories.strftime("%Y-%m-%d"))
    key = "visit_occurrence_id" if matrix.per == "visit" else "person_id"
    names = rows[key].astype(str)
    if names.duplicated().any():
        names += "/" + rows["person_id" if matrix.per == "visit" else "index_date"].astype(str)
    return rows.set_axis(names.to_numpy(object))


def _feature_frame(features: Sequence[FeatureRow]) -> pd.DataFrame:
    import pandas as pd

    table = pa.Table.from_pylist(features, Feature.arrow_schema()).drop_columns(["run_id", "name"])
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, strings_to_categorical=True)
    types = ["categorical" if is_flag(feature) else "numeric" for feature in features]
    frame["feature_type"] = pd.Categorical(types, ["numeric", "categorical"])
    return frame.set_axis(np.array([feature["name"] for feature in features], object))
