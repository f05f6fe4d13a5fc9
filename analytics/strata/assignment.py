"""Gives every row of a matrix its nearest cluster: here, a block at a time, or on a cluster's executors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.strata.clustering import nearest
from analytics.strata.embedding import Embedding, as_used
from analytics.strata.profiles import GroupMoments
from omop_adapter.store.matrix import StoredMatrix, absent_values

_ROW_CLUSTER = pa.schema({"row_id": pa.int64(), "cluster": pa.int64()})
_BATCH_MOMENT = pa.schema({"slot": pa.int64(), "amount": pa.float64()})


@dataclass(frozen=True)
class Assigner:
    """For dense rows, whose first columns are the ones that the embedding was fitted on."""

    embedding: Embedding
    centres: np.ndarray
    is_presence: np.ndarray

    def clusters(self, block: np.ndarray) -> np.ndarray:
        return nearest(self.embedding.transform(block[:, : len(self.embedding.centre)]), self.centres)

    def tally(self, block: np.ndarray, moments: GroupMoments) -> np.ndarray:
        """Add the rows to their clusters' moments, and return those clusters."""
        clusters = self.clusters(block)
        moments.add(as_used(block, self.is_presence), clusters)
        return clusters


def assign_rows(
    matrix: StoredMatrix,
    features: Sequence[Mapping[str, Any]],
    assigner: Assigner,
    advance: Callable[[float], None],
) -> GroupMoments:
    """Make `work.row_cluster`, and return each cluster's moments."""
    moments = GroupMoments(len(assigner.centres), np.array([feature["mean"] for feature in features]))
    if matrix.db.engine.is_distributed:
        _assign_on_executors(matrix, features, assigner, moments)
        advance(matrix.row_count)
        return moments
    assigned = []
    for block in matrix.blocks(features):
        assigned.append(assigner.tally(block, moments))
        advance(len(block))
    rows = [np.arange(matrix.row_count), np.concatenate(assigned)]
    matrix.db.upload("work.row_cluster", pa.table(rows, _ROW_CLUSTER.names))
    return moments


def _assign_on_executors(
    matrix: StoredMatrix, features: Sequence[Mapping[str, Any]], assigner: Assigner, moments: GroupMoments
) -> None:
    db, absent = matrix.db, absent_values(features)
    matrix.choose_columns(features)
    for table, function, columns in (
        ("work.row_cluster", partial(_clusters_of, assigner, absent), _ROW_CLUSTER),
        ("work.batch_moment", partial(_moments_of, assigner, absent, moments.centre), _BATCH_MOMENT),
    ):
        db.map_batches(table, function, columns, "store/gathered_cells", **matrix.parameters)
    sizes, sums = np.split(db.fetch("strata/moments")["amount"].to_numpy(), [len(moments.sizes)])
    moments.sizes, moments.sums = sizes.astype(int), sums.reshape(moments.sums.shape)


def _clusters_of(assigner: Assigner, absent: np.ndarray, rows: pa.RecordBatch) -> pa.Table:
    return pa.table([rows["row_id"], assigner.clusters(_dense(rows, absent))], _ROW_CLUSTER.names)


def _moments_of(assigner: Assigner, absent: np.ndarray, centre: np.ndarray, rows: pa.RecordBatch) -> pa.Table:
    moments = GroupMoments(len(assigner.centres), centre)
    assigner.tally(_dense(rows, absent), moments)
    amounts = np.r_[moments.sizes, moments.sums.ravel()]
    return pa.table([np.arange(len(amounts)), amounts], _BATCH_MOMENT.names)


def _dense(rows: pa.RecordBatch, absent: np.ndarray) -> np.ndarray:
    block = np.tile(absent, (len(rows), 1))
    row, column = pc.list_parent_indices(rows["positions"]), rows["positions"].flatten()
    block[row.to_numpy(), column.to_numpy()] = rows["cell_values"].flatten().to_numpy()
    return block
