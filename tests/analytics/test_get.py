import numpy as np
import pandas as pd
import scanpy
from anndata import AnnData

from analytics import get


def test_frames_are_those_of_scanpy():
    values = np.arange(6.0).reshape(3, 2)
    adata = AnnData(
        values,
        obs=pd.DataFrame({"day": [4, 5, 6]}, [*"xyz"]),
        var=pd.DataFrame({"low": [7, 8]}, ["age", "dose"]),
        obsm={"X_pca": -values},
        varm={"PCs": np.eye(2)},
        layers={"raw": 2 * values},
    )
    for name, keys in ("obs_df", (["dose", "day"], [("X_pca", 1)])), ("var_df", (["y", "low"], [("PCs", 0)])):
        ours, theirs = (getattr(module, name)(adata, *keys, layer="raw") for module in (get, scanpy.get))
        pd.testing.assert_frame_equal(ours, theirs)
