import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from analytics import pl
from analytics.reading import read_table
from omop_adapter.errors import InputError


def nodes(axes):
    return [each.get_text() for each in axes.texts]


def band_widths(axes):
    outlines = (band.get_paths()[0].vertices for band in axes.collections)
    return [round(np.ptp(points[points[:, 0] == points[:, 0].min(), 1]), 6) for points in outlines]


def test_bands_are_as_wide_as_the_rows_they_share():
    table = pd.DataFrame({"ward": [*"aaaabb"], "died": [0, 0, 0, 1, 1, None]})
    axes = pl.sankey_diagram(read_table(table), columns=["ward", "died"])
    assert nodes(axes) == ["a: 4", "b: 2", "0: 3", "1: 2", "(missing): 1"]
    assert band_widths(axes) == [3, 1, 1, 1]


def test_visits_in_any_order_and_a_time_axis_give_the_same_flows():
    visits = pd.DataFrame({"person_id": [1, 2, 1, 3, 2], "day": [9, 5, 2, 1, 7], "state": [2, 1, 1, 2, 2]})
    cube = AnnData(np.zeros((3, 1)), var=pd.DataFrame(index=["state"]))
    cube.layers["course"] = np.array([[[1, 2]], [[1, 2]], [[2, np.nan]]])
    options = {"var_name": "state", "state_labels": {1: "mild", 2: "severe"}}
    for axes in (
        pl.sankey_diagram_time(read_table(visits), time_key="day", **options),
        pl.sankey_diagram_time(cube, layer="course", **options),
    ):
        assert nodes(axes) == ["mild: 2", "severe: 1", "severe: 2", "(missing): 1"]
        assert band_widths(axes) == [2, 1]


def test_a_continuous_column_is_refused_by_name():
    with pytest.raises(InputError, match="'age' has over 30 values"):
        pl.sankey_diagram(read_table(pd.DataFrame({"age": range(40), "sex": 1})), columns=["sex", "age"])
