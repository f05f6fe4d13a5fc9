"""Dated events: the CDM's facts in one shape, which the store and the reaction engine both read."""

from omop_adapter.events.concepts import add_concepts
from omop_adapter.events.denials import answered_events
from omop_adapter.events.timeline import (
    build_events,
    date_facts,
    derive_spans,
    describe_codes,
    store_coverage,
    store_eras,
)

__all__ = [
    "add_concepts",
    "answered_events",
    "build_events",
    "date_facts",
    "derive_spans",
    "describe_codes",
    "store_coverage",
    "store_eras",
]
