import pytest

from sequela.server.dashboard.disparities import compare


@pytest.mark.parametrize(
    ("group", "reference", "differs"),
    [
        ((0, 200), (300, 1000), True),
        ((60, 200), (0, 1000), True),
        ((0, 30), (10, 1000), False),
        ((0, 200), (0, 1000), False),
        ((0, 19), (900, 1000), False),
        ((10, 500), (9, 10), False),
    ],
)
def test_a_group_differs_even_with_nobody_on_one_side_but_not_if_either_is_small(group, reference, differs):
    rows = ({"hits": hits, "patients": patients} for hits, patients in (group, reference))
    assert compare(*rows)["differs"] is differs
