"""The data dictionary of the results schema, from its declarations."""

from __future__ import annotations

from collections.abc import Iterator

from omop_adapter.database.definitions import sql_type
from omop_adapter.installation.layout import description_of
from omop_adapter.schema.all_results import RESULT_TABLES, RESULT_VIEWS
from omop_adapter.schema.base import Declared

_OPENING = """# Data dictionary

Every table and view in the results schema, as `sequela dictionary` prints it. The same words are the
database's comments. Columns that identify a row are in bold. [Result tables](tables.md) is the shorter guide.
"""


def data_dictionary() -> str:
    """A Markdown page."""
    models: dict[str, type[Declared]] = {**RESULT_TABLES, **RESULT_VIEWS}
    return "\n".join([_OPENING, *("\n".join(_entry(name, models[name])) for name in sorted(models))])


def _entry(name: str, model: type[Declared]) -> Iterator[str]:
    keys = model.key_columns() if name in RESULT_TABLES else []
    yield f"## {name}\n\n{description_of(model, name)}\n\n| Column | Type | Meaning |\n|---|---|---|"
    for column in model.arrow_schema():
        shown = f"**{column.name}**" if column.name in keys else column.name
        meaning = str(model.model_fields[column.name].description).replace("|", r"\|")
        yield f"| {shown} | {sql_type(column.type).sql().lower()} | {meaning} |"
    yield ""
