"""The feature store: a visit-by-feature or person-by-feature matrix, built and kept in SQL."""

from omop_adapter.store.build import build_store
from omop_adapter.store.export import export_store
from omop_adapter.store.matrix import StoredMatrix, read_store
from omop_adapter.store.settings import StoreSettings
from omop_adapter.store.wide_views import create_wide_views

__all__ = [
    "StoreSettings",
    "StoredMatrix",
    "build_store",
    "create_wide_views",
    "export_store",
    "read_store",
]
