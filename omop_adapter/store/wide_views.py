"""SQL views with one column for each feature."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from omop_adapter.database import Database, Name, queries
from omop_adapter.errors import InputError
from omop_adapter.runs import MAIN, require_published
from omop_adapter.store.matrix import FeatureRow, StoredMatrix

# PostgreSQL allows 1,600 columns, but a table copied from the view must also fit each row into 8 kB.
COLUMNS_PER_VIEW = 900
_LONGEST_IDENTIFIER = 63


def create_wide_views(
    db: Database, name: str = MAIN, *, per: str | None = None, **selection: Any
) -> list[str]:
    """Create views of the store published under `name`, and return their names in the results schema.

    The views follow that name to later runs, but keep the columns they were created with.
    `selection` is as in `read_store`.
    """
    matrix = StoredMatrix.open(db, require_published(db, "store", name), per)
    features = matrix.features(**selection)
    columns = [_column(*pair) for pair in zip(features, _identifiers(features), strict=True)]
    stem = f"{matrix.per}_wide" + ("" if name == MAIN else f"_{name}")
    if len(stem.encode()) > _LONGEST_IDENTIFIER - 8:
        raise InputError(f"The name {name} is too long for a view.")
    _drop_views(db, stem)
    views = []
    for number, first in enumerate(range(0, len(columns), COLUMNS_PER_VIEW), start=1):
        views.append(stem if number == 1 else f"{stem}${number}")
        parameters = matrix.parameters | {"name": name, "view": Name(f"results.{views[-1]}")}
        (statement,) = queries.statements("store/wide_view", parameters)
        statement.expression.select(*columns[first : first + COLUMNS_PER_VIEW], copy=False)
        db.execute(statement)
    db.forget_catalog()
    return views


def _drop_views(db: Database, stem: str) -> None:
    for view, _ in db.catalog(db.results_schema).values():
        if re.fullmatch(re.escape(stem) + r"(\$\d+)?", view):
            db.execute("store/drop_view", view=Name(f"results.{view}"))


def _column(feature: FeatureRow, identifier: str) -> exp.Expression:
    is_this = exp.column("feature_id", "c").eq(feature["feature_id"])
    value: Any = exp.Max(this=exp.case().when(is_this, exp.column("value", "c")))
    if feature["absent_means"] == "zero":
        value = exp.Coalesce(this=value, expressions=[exp.convert(0)])
    return value.as_(identifier)


def _identifiers(features: Sequence[FeatureRow]) -> list[str]:
    """Names that need no quoting. One that is too long, or taken, ends in its feature's id."""
    plain = [
        re.sub(r"[^a-z0-9]+", "_", re.sub(r" -(?=\d)", " minus", each["name"].lower())) for each in features
    ]
    plain = [re.sub(r"^(?=\d|$)", "f_", name.strip("_")) for name in plain]
    uses = Counter([*plain, "row_id", "person_id", "visit_occurrence_id", "index_date"])
    return [
        name
        if uses[name] == 1 and len(name) <= _LONGEST_IDENTIFIER
        else f"{name[:43]}_{feature['feature_id']}"
        for name, feature in zip(plain, features, strict=True)
    ]
