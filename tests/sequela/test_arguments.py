import pytest

import sequela as sq


@pytest.mark.parametrize(
    ("method", "inputs", "settings", "advice"),
    [
        ("adr", [], {"leaflet": "x.csv"}, "Did you mean leaflets"),
        ("store", [], {"domain": "drug"}, "Did you mean domains"),
        ("run", ["other.duckdb"], {}, "Give it as --db"),
        ("run", [], {}, "There is no database"),
        ("run", ["person.csv"], {"out": "report.html"}, "--out names a folder"),
    ],
)
def test_a_slip_is_named_and_leaves_no_file(method, inputs, settings, advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in inputs:
        (tmp_path / name).touch()
    with pytest.raises(sq.InputError, match=advice):
        getattr(sq.connect(), method)(*inputs, **settings)
    assert [path.name for path in tmp_path.iterdir()] == inputs
