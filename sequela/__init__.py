"""Drug-safety evidence and visit-level analytics for FHIR and OMOP data.

import sequela as sq

hospital = sq.connect("hospital.duckdb")
hospital.run("export/", leaflets="leaflets.csv")
signals = hospital.table("adr_signal")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from omop_adapter.errors import DatabaseError, InputError, SequelaError, TooLittleData

if TYPE_CHECKING:
    import dst
    from analytics import get, pl, pp, tl
    from analytics.reading import datasets as dt
    from analytics.reading.tables import read_table, to_frame
    from dst.adr.paper import heart_experiment
    from omop_adapter.installation.dictionary import data_dictionary
    from omop_adapter.notes.annotation import annotate
    from sequela.api import Connection, connect
    from sequela.demonstration import demo
    from sequela.network.synthesis import synthesize
    from sequela.simulator import simulate

__all__ = [
    "Connection",
    "DatabaseError",
    "InputError",
    "SequelaError",
    "TooLittleData",
    "annotate",
    "connect",
    "data_dictionary",
    "demo",
    "dst",
    "dt",
    "get",
    "heart_experiment",
    "pl",
    "pp",
    "read_table",
    "simulate",
    "synthesize",
    "tl",
    "to_frame",
]

# Imported on first use, so that `sequela --help` answers at once.
_HOMES = {
    "Connection": "sequela.api",
    "annotate": "omop_adapter.notes.annotation",
    "connect": "sequela.api",
    "data_dictionary": "omop_adapter.installation.dictionary",
    "demo": "sequela.demonstration",
    "heart_experiment": "dst.adr.paper",
    "read_table": "analytics.reading.tables",
    "simulate": "sequela.simulator",
    "synthesize": "sequela.network.synthesis",
    "to_frame": "analytics.reading.tables",
}
_NAMESPACES = {
    "dst": "dst",
    "dt": "analytics.reading.datasets",
    "get": "analytics.get",
    "pl": "analytics.pl",
    "pp": "analytics.pp",
    "tl": "analytics.tl",
}


def __getattr__(name: str) -> Any:
    if name in _NAMESPACES:
        return import_module(_NAMESPACES[name])
    if name == "__version__":
        return import_module("importlib.metadata").version("sequela")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'sequela' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
