"""Sequela's own tables. Each module here declares one area's, and is found by being here."""

from importlib import import_module
from pkgutil import iter_modules

from omop_adapter.schema.base import ResultTable, ResultView, RunTable, tables_under

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

RESULT_TABLES: dict[str, type[ResultTable]] = tables_under(ResultTable)
RUN_TABLES: dict[str, type[RunTable]] = tables_under(RunTable)
RESULT_VIEWS: dict[str, type[ResultView]] = {
    view.declared_name(): view for view in ResultView.__subclasses__()
}
