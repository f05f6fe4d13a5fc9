import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def no_open_figures():
    """pyplot keeps figures across tests, whichever folder's test drew them."""
    pyplot.close("all")
