import inspect

import pandas as pd
import pytest

import sequela as sq


@pytest.mark.slow
@pytest.mark.parametrize("namespace", ["pp", "tl", "pl"])
def test_every_function_of_an_anndata_refuses_a_frame_and_says_what_to_do(namespace):
    package = getattr(sq, namespace)
    functions = [
        function
        for _, function in inspect.getmembers(package, inspect.isfunction)
        if list(inspect.signature(function).parameters)[:1] == ["adata"]
    ]
    assert len(functions) > 10
    for function in functions:
        with pytest.raises(sq.InputError, match=r"needs an AnnData, not a DataFrame\. sq\.read_table"):
            function(pd.DataFrame({"age": [1.0, 2.0]}))
