import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from analytics import pl, tl
from omop_adapter.errors import InputError

COURSES = np.array([np.linspace(0, 1, 8), np.linspace(1, 0, 8) ** 2]).T
LOADINGS = np.array([[1, 0], [0.5, 0], [0, 1], [0.2, 0.4]])


@pytest.fixture
def adata():
    weights = np.random.default_rng(0).random((60, 2)) * np.repeat([[9, 1], [1, 3]], 30, axis=0)
    return AnnData(
        obs=pd.DataFrame({"kind": np.repeat(["renal", "septic"], 30)}, map(str, range(60))),
        var=pd.DataFrame(index=["Creatinine", "Urea", "Lactate", "Pulse"]),
        layers={"days": np.einsum("ir,fr,tr->ift", weights, LOADINGS, COURSES)},
        obsm={"planted": weights},
    )


def test_planted_components_are_recovered_and_drawn(adata):
    tl.ncp(adata, layer="days", rank=2)
    np.testing.assert_allclose(adata.uns["ncp"]["temporal_factors"], COURSES, atol=1e-3)
    np.testing.assert_allclose(adata.varm["ncp_loadings"], LOADINGS, atol=1e-3)
    np.testing.assert_allclose(adata.obsm["X_ncp"], adata.obsm["planted"], atol=1e-2)
    assert pl.ncp(adata).axes[4].get_yticklabels()[0].get_text() == "Lactate"
    renal = pl.ncp_cluster_trajectories(adata, layer="days", cluster_key="kind").axes[0].lines[0]
    assert renal.get_label() == "Creatinine"
    np.testing.assert_allclose(renal.get_ydata(), adata.layers["days"][:30, 0].mean(axis=0))


@pytest.mark.parametrize(
    ("value", "message"), [(-1, "negative values in 'Urea'"), (np.nan, "missing .* 'Urea'")]
)
def test_a_value_that_cannot_be_factored_is_named(adata, value, message):
    adata.layers["days"][3, 1, 2] = value
    with pytest.raises(InputError, match=message):
        tl.ncp(adata, layer="days")
