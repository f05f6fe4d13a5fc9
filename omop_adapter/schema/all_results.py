"""Every declared result table and view, by name. Building them all is slow, so light commands avoid it."""

from importlib import import_module
from pkgutil import iter_modules

from omop_adapter.schema import results
from omop_adapter.schema.base import ResultTable, ResultView, RunTable, tables_under

for _module in iter_modules(results.__path__):
    import_module(f"{results.__name__}.{_module.name}")

RESULT_TABLES: dict[str, type[ResultTable]] = tables_under(ResultTable)
RUN_TABLES: dict[str, type[RunTable]] = tables_under(RunTable)
RESULT_VIEWS: dict[str, type[ResultView]] = {
    view.declared_name(): view for view in ResultView.__subclasses__()
}
