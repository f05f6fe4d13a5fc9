"""The survival fitters replace private methods of lifelines. These tests say when the pin can move."""

import inspect
from importlib.metadata import version
from pathlib import Path

import pytest

from analytics.survival import aft_fitters, cox_fitter

FITTERS = [
    cox_fitter.CoxPHFitter,
    cox_fitter.SemiParametricPHFitter,
    aft_fitters.WeibullAFTFitter,
    aft_fitters.LogLogisticAFTFitter,
    aft_fitters.LogNormalAFTFitter,
    aft_fitters.WeibullFitter,
]
OUR_OWN = {"_likelihood", "_law"}


def test_the_tested_release_is_the_only_one_allowed():
    assert (
        f'"lifelines=={version("lifelines")}"' in (Path(__file__).parents[3] / "pyproject.toml").read_text()
    )


@pytest.mark.parametrize("fitter", FITTERS)
def test_lifelines_still_calls_each_method_that_is_replaced(fitter):
    ours = [kind for kind in fitter.__mro__ if kind.__module__.startswith("analytics")]
    modules = {inspect.getmodule(kind) for kind in fitter.__mro__ if kind.__module__.startswith("lifelines")}
    source = "".join(map(inspect.getsource, modules))
    replaced = {
        name
        for kind in ours
        for name, member in vars(kind).items()
        if name.startswith("_") and not name.startswith("__") and inspect.isfunction(member)
    } - OUR_OWN
    assert replaced
    assert [name for name in replaced if f"def {name}(" not in source or f"self.{name}(" not in source] == []
