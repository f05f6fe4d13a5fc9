import inspect

import pandas as pd
import pytest

import sequela as sq


@pytest.mark.slow
@pytest.mark.parametrize("namespace", ["pp", "tl", "pl"])
def test_every_function_of_an_anndata_refuses_a_frame_and_says_what_to_do(namespace):
    package = getattr(sq, namespace)
    names = [
        name
        for name, function in inspect.getmembers(package, inspect.isfunction)
        if list(inspect.signature(function).parameters)[:1] == ["adata"]
    ]
    assert len(names) > 10
    for name in names:
        with pytest.raises(sq.InputError, match=r"needs an AnnData, not a DataFrame\. sq\.read_table"):
            getattr(package, name)(pd.DataFrame({"age": [1.0, 2.0]}))
