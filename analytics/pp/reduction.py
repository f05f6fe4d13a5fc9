"""Principal component analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import record_step, require_between, require_result, working_copy
from analytics.data.checks import refuse_text
from analytics.data.columns import coded_matrix, require_flat
from analytics.data.columnwise import is_dense_file
from analytics.data.results import representation_name
from analytics.data.row_order import reading_order
from analytics.geometry.components import blocks_of, fit_components, project, project_file
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_DEFAULT_COMPONENTS = 50


def pca(
    adata: AnnData,
    n_comps: int | None = None,
    *,
    zero_center: bool | None = True,
    mask_var: Any = None,
    layer: str | None = None,
    dtype: str = "float32",
    random_state: int = 0,
    svd_solver: str | None = None,
    chunked: bool = False,
    chunk_size: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """The directions of most variance: 50, or one fewer than the data allow.

    The matrix is read in blocks, so it may be on disk, and a sparse one is centred without being filled in.
    `mask_var` is a flag for each feature or the name of such a column of `var`; by default it is
    `var["highly_variable"]` if that exists. `svd_solver`, `chunked` and `chunk_size` are accepted from
    ehrapy's callers and change nothing: the result is always exact.

    Writes `obsm["X_pca"]`, `varm["PCs"]`, and `variance`, `variance_ratio` and `mean` in `uns["pca"]`.
    """
    adata = working_copy(adata, copy)
    values, labels = coded_matrix(adata, layer)
    require_flat(values)
    used = _used_features(adata, mask_var)
    refuse_text(adata.var_names[[at for at in labels if used[at]]])
    most = min(adata.n_obs, int(used.sum()))
    if adata.n_obs < 2 or not most:
        raise InputError(f"PCA needs two rows and a feature, and has {adata.n_obs} and {used.sum()}.")
    n_comps = min(_DEFAULT_COMPONENTS, max(most - 1, 1)) if n_comps is None else n_comps
    require_between("n_comps", n_comps, 1, most)

    order = reading_order(adata, values)
    blocks = blocks_of(values, None if used.all() else np.flatnonzero(used), order)
    centre = zero_center is not False
    found = fit_components(blocks, adata.var_names[used], n_comps, centre, random_state)
    loadings, mean = np.zeros((adata.n_vars, n_comps)), np.zeros(adata.n_vars)
    loadings[used], mean[used] = found.axes, found.mean
    if is_dense_file(values):
        adata.obsm["X_pca"] = project_file(values, used, mean, loadings, dtype)
    else:
        adata.obsm["X_pca"] = order.restored(project(blocks, adata.n_obs, found.mean, found.axes, dtype))
    adata.varm["PCs"] = loadings
    adata.uns["pca"] = {
        "params": {"zero_center": centre, "use_highly_variable": False} | ({"layer": layer} if layer else {}),
        "variance": found.variance,
        "variance_ratio": found.variance / found.total_variance,
        "mean": mean,
    }
    settings = {"n_comps": n_comps, "zero_center": centre, "features": used.sum()}
    record_step(adata, "pca", **settings, layer=layer, random_state=random_state)
    return adata if copy else None


def _used_features(adata: AnnData, mask: Any) -> np.ndarray:
    if mask is None:
        mask = adata.var.get("highly_variable", np.ones(adata.n_vars, bool))
    elif isinstance(mask, str):
        mask = require_result(adata.var, mask, "the step that flags these features")
    used = np.asarray(mask)
    if used.dtype != bool or used.shape != (adata.n_vars,):
        raise InputError(f"mask_var must be True or False for each of the {adata.n_vars:,} features.")
    return used


def choose_representation(adata: AnnData, use_rep: str | None, n_pcs: int | None, seed: int) -> str:
    """The name of the points to use. If they are principal components by default, those are computed."""
    name = representation_name(adata, use_rep, n_pcs)
    if use_rep is None and name == "X_pca" and name not in adata.obsm:
        pca(adata, n_pcs, random_state=seed)
    return name
