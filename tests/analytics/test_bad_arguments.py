import numpy as np
import pandas as pd
import pytest

from analytics import pp, tl
from analytics.reading import read_table
from omop_adapter.errors import InputError


@pytest.fixture
def stays():
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.uniform(1, 9, (60, 3)), columns=["days", "Age (years)", "Fatigue"])
    return read_table(numbers.assign(died=np.arange(60) % 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: tl.table_one(data, ["Age"]), r"Did you mean 'Age \(years\)'"),
        (lambda data: tl.table_one(data, ["days"], groupby="died", nonnormal=["dys"]), "Did you mean 'days'"),
        (lambda data: pp.neighbors(data, "5"), "n_neighbors must be"),
        (lambda data: pp.neighbors(data, method=["umap"]), "method must be one of"),
        (lambda data: pp.variable_correlations(data, alpha=5), "alpha must be"),
        (lambda data: pp.filter_features(data, max_missing_pct=-1), "max_missing_pct must be"),
        (lambda data: pp.sample(data, 0.5, p=[1, 2]), "p must"),
        (lambda data: tl.concordance_index(data, "days", risk="Fatigue", alpha=95), "alpha must be"),
        (lambda data: tl.weibull_aft(data, "days", "died", alpha=95), "alpha must be"),
        (lambda data: tl.positivity_check(data, "died", covariates=["days"], eps=5), "eps must be"),
    ],
)
def test_the_error_names_the_argument(stays, call, message):
    with pytest.raises(InputError, match=message):
        call(stays)


def test_rows_are_not_mapped_through_factors_fitted_on_them_alone(stays):
    reference, new = stays[:40].copy(), stays[40:].copy()
    for table in reference, new:
        tl.famd(table)
    pp.neighbors(reference, use_rep="X_famd")
    with pytest.raises(InputError, match="fitted separately"):
        tl.ingest(new, reference, obs="died", embedding_method=[])
