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
    from dst.adr.paper import heart_experiment
    from omop_adapter.notes.annotation import annotate
    from omop_adapter.store import read_anndata
    from sequela.api import Connection, connect
    from sequela.demonstration import demo
    from sequela.simulator import simulate

__all__ = [
    "Connection",
    "DatabaseError",
    "InputError",
    "SequelaError",
    "TooLittleData",
    "annotate",
    "connect",
    "demo",
    "dst",
    "heart_experiment",
    "read_anndata",
    "simulate",
]

# Imported on first use, so that `sequela --help` answers at once.
_HOMES = {
    "Connection": "sequela.api",
    "annotate": "omop_adapter.notes.annotation",
    "connect": "sequela.api",
    "demo": "sequela.demonstration",
    "heart_experiment": "dst.adr.paper",
    "read_anndata": "omop_adapter.store",
    "simulate": "sequela.simulator",
}


def __getattr__(name: str) -> Any:
    if name == "dst":
        return import_module("dst")
    if name == "__version__":
        return import_module("importlib.metadata").version("sequela")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'sequela' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
