import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    """Spare threads only spin on problems this small."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def as_adata():
    """Numbers go to X, and text and the patient's id to obs."""

    def convert(table):
        table = table.set_axis(np.arange(len(table)).astype(str))
        features = table.select_dtypes("number").drop(columns="person_id", errors="ignore")
        obs = table.drop(columns=features.columns)
        return AnnData(features.to_numpy(float), obs=obs, var=pd.DataFrame(index=features.columns))

    return convert


@pytest.fixture(scope="session")
def repeated():
    """Each row several times over, as one patient: no more evidence than the row alone."""

    def repeat(table, times=3):
        return pd.concat([table.assign(person_id=np.arange(len(table)))] * times, ignore_index=True)

    return repeat


@pytest.fixture
def cohort():
    """Exponential times with log hazard ratios of 0.5 for age and -0.7 for the drug; `days` has ties."""
    random, size = np.random.default_rng(0), 400
    table = pd.DataFrame({"age": random.normal(size=size), "drug": random.integers(2, size=size)})
    onset = random.exponential(20 / np.exp(0.5 * table["age"] - 0.7 * table["drug"]))
    time = np.minimum(onset, random.uniform(5, 60, size))
    return table.assign(
        time=time,
        days=np.ceil(time),
        died=(onset == time).astype(int),
        ward=random.choice(["east", "north/south", "west"], size),
        entry=time * random.uniform(0, 0.6, size) * random.integers(2, size=size),
        copies=random.integers(1, 4, size),
    )


@pytest.fixture(scope="session")
def confounded():
    """A drug that adds 2 days. The sicker get it more and stay longer; `habit` sways only prescribing."""

    def simulate(size=2000, seed=0):
        random = np.random.default_rng(seed)
        severity, habit, is_east = (
            random.normal(size=size),
            random.normal(size=size),
            random.random(size) < 0.5,
        )
        drug = (random.logistic(size=size) < 0.8 * severity + 0.5 * is_east + habit - 0.5).astype(int)
        stay = 5 + 2 * drug + 1.5 * severity + is_east + random.normal(size=size)
        ward = np.where(is_east, "east", "west")
        return pd.DataFrame({"severity": severity, "habit": habit, "ward": ward, "drug": drug, "stay": stay})

    return simulate
