import numpy as np
import pandas as pd
import pytest

from analytics.reading import datasets, read_table


@pytest.fixture
def values():
    """Six skewed, correlated features on different scales, a seventh of whose values are missing."""
    random = np.random.default_rng(0)
    values = np.exp(0.4 * random.normal(size=(300, 1)) + 0.3 * random.normal(size=(300, 6)))
    values = values * [1, 10, 100, 0.1, 5, 2] - [0, 0, 80, 0, 0, 0]
    values[random.random(values.shape) < 0.15] = np.nan
    return values


@pytest.fixture
def adata(values):
    table = pd.DataFrame(values, columns=list("abcdef")).assign(
        site=np.resize(["north", "south", "east"], 300)
    )
    return read_table(table, columns_obs_only="site")


@pytest.fixture
def mixed(values):
    """Numbers, text with gaps, and a flag. The ward follows from the first number."""
    ward = pd.cut(values[:, 0], [0, 0.8, 1.3, 99], labels=["day", "general", "intensive"]).astype(object)
    ward[::10] = None
    flag = np.where(np.arange(300) % 7 == 0, np.nan, values[:, 1] > 10)
    return read_table(pd.DataFrame(values, columns=list("abcdef")).assign(ward=ward, flag=flag))


@pytest.fixture(scope="session")
def diabetes(shared_data):
    return datasets.diabetes_130(shared_data / "tab-diabetes-130")


@pytest.fixture(scope="session")
def mimic(shared_data):
    return datasets.mimic_2(shared_data / "tab-mimic2-iac")
