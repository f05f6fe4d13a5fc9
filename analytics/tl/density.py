"""Where on a map the rows of each group gather."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from analytics.data import record_step, require_complete, working_copy
from analytics.data.groups import row_groups
from analytics.data.results import plane

if TYPE_CHECKING:
    from anndata import AnnData

_STEPS_PER_BANDWIDTH, _MOST_STEPS = 10, 2_000


def embedding_density(
    adata: AnnData,
    basis: str = "umap",
    *,
    groupby: str | None = None,
    key_added: str | None = None,
    components: str | Sequence[int] | None = None,
) -> None:
    """A Gaussian kernel density at each row, among the rows of its group, scaled from 0 to 1 in each group.

    A group of fewer than three rows, or one that lies on a line, has no density and gets NaN.
    Writes `obs["<basis>_density_<groupby>"]` or `obs[key_added]`, and its settings in `uns["<key>_params"]`.
    """
    adata = working_copy(adata, False)
    points, numbers = plane(adata, basis, components)
    require_complete(points, [basis] * 2)
    codes = np.zeros(adata.n_obs) if groupby is None else row_groups(adata, groupby).codes
    density = np.full(adata.n_obs, np.nan)
    for code in np.unique(codes[codes >= 0]):
        density[codes == code] = _relative_density(points[codes == code].astype(float))
    key = key_added or f"{basis}_density" + (f"_{groupby}" if groupby else "")
    adata.obs[key] = density
    adata.uns[f"{key}_params"] = {"covariate": groupby, "components": numbers}
    record_step(adata, "embedding_density", basis=basis, groupby=groupby, components=numbers, key_added=key)


def _relative_density(points: np.ndarray) -> np.ndarray | float:
    """Scott's bandwidth. Kernels are summed on a grid, so time grows with the rows, not their square."""
    if len(points) < 3:
        return np.nan
    variances, axes = np.linalg.eigh(np.cov(points.T))
    if variances[0] <= 1e-12 * variances[1]:
        return np.nan
    in_bandwidths = points @ axes / np.sqrt(variances) * len(points) ** (1 / 6)
    steps = np.minimum(_STEPS_PER_BANDWIDTH, _MOST_STEPS / np.ptp(in_bandwidths, axis=0))
    places = ((in_bandwidths - in_bandwidths.min(axis=0)) * steps).T
    corners, shares = places.astype(int), places % 1
    grid = np.zeros(corners.max(axis=1) + 2)
    for side in np.ndindex(2, 2):
        is_far = np.array(side)[:, None]
        np.add.at(grid, tuple(corners + is_far), np.where(is_far, shares, 1 - shares).prod(axis=0))
    density = map_coordinates(gaussian_filter(grid, steps, mode="constant"), places, order=1)
    return (density - density.min()) / (np.ptp(density) or 1)
