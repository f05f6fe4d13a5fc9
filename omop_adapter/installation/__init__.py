"""Sequela's schemas in a database: creating, recognising, upgrading and describing them."""

from omop_adapter.installation.cdm import SITES_OWN_CDM, hidden_tables, require_cdm, require_own_cdm
from omop_adapter.installation.opening import (
    FORMAT_VERSION,
    install,
    is_installed,
    reading,
    recognise,
    writing,
)

__all__ = [
    "FORMAT_VERSION",
    "SITES_OWN_CDM",
    "hidden_tables",
    "install",
    "is_installed",
    "reading",
    "recognise",
    "require_cdm",
    "require_own_cdm",
    "writing",
]
