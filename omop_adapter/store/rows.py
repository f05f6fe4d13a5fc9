"""Decides which rows a store has, and which days each row can see."""

from __future__ import annotations

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.events import answered_events
from omop_adapter.store.settings import StoreSettings, Window

# Anything larger is a placeholder or a slip, and would overflow a sum of squares.
LARGEST_VALUE = 1e15
# Further than any two dates lie apart.
_UNBOUNDED_DAYS = 4_000_000
_ANY_BIN = 2 * _UNBOUNDED_DAYS
_LEAST_SHARE_WITH_VISIT = 0.5


def stage_cohort(db: Database, settings: StoreSettings) -> None:
    """Fill `work.store_entry` with the listed persons, or with the entries that `select_cohort` found."""
    if settings.cohort is not None:
        db.materialize("work.store_entry", "store/cohort_entries")
        return
    db.upload("work.store_entry", _listed_entries(settings))
    if settings.has_cohort and not db.count("work.store_entry"):
        raise InputError("The list of persons is empty.")
    if unknown := db.scalar("store/unknown_persons"):
        raise InputError(f"{unknown} of the cohort's persons are not in PERSON. Is it a cohort of this CDM?")


def _listed_entries(settings: StoreSettings) -> pa.Table:
    try:
        persons = pa.array([] if settings.persons is None else settings.persons).cast(pa.int64())
        no_dates = pa.nulls(len(persons), pa.date32())
        dates = no_dates if settings.index_dates is None else pa.array(settings.index_dates)
        if (
            pa.types.is_integer(dates.type)
            or (settings.has_index_dates and dates.null_count)
            or persons.null_count
        ):
            raise pa.ArrowInvalid
        return pa.table({"person_id": persons, "start_date": dates.cast(pa.date32()), "end_date": no_dates})
    except (pa.ArrowException, OverflowError):
        raise InputError("persons must be whole numbers and index_dates dates, with none missing.") from None


def choose_matrices(db: Database, settings: StoreSettings) -> list[str]:
    """What rows stand for in each matrix to build, the preferred one last."""
    if settings.per != "auto":
        return [settings.per]
    if settings.has_index_dates or not db.count("work.visit"):
        return ["person"]
    few_have_visits = db.scalar("store/share_with_visit") < _LEAST_SHARE_WITH_VISIT
    return ["visit", "person"] if few_have_visits else ["visit"]


def stage_rows(db: Database, per: str, settings: StoreSettings) -> dict[int, Window]:
    """Fill `work.store_row` and `work.store_window`. Return windows by id, where 0 is for having none."""
    db.materialize(
        "work.store_row", f"store/{per}_rows", in_cohort=settings.has_cohort, forward=settings.runs_forward
    )
    windows = dict(enumerate(settings.windows(per), start=1))
    bounds = [
        {
            "window_id": window_id,
            "first_day": -_UNBOUNDED_DAYS if window.first_day is None else window.first_day,
            "last_day": _UNBOUNDED_DAYS if window.last_day is None else window.last_day,
        }
        for window_id, window in windows.items()
    ]
    db.upload("work.store_window", pa.Table.from_pylist(bounds))
    return {0: Window()} | windows


def stage_facts(db: Database, per: str, settings: StoreSettings) -> None:
    """Fill `work.store_fact` with each event, in every row and window that it falls in."""
    windows = db.read("work.store_window").to_pylist()
    edge = max(window["last_day"] for window in windows) + 1
    bins = [window | {"bin": _ANY_BIN} for window in windows]
    if settings.bin_days:
        bins += [window | {"bin": (window["last_day"] - edge) // settings.bin_days} for window in windows]
    db.upload("work.store_bin", pa.Table.from_pylist(bins))
    db.materialize(
        "work.store_fact",
        "store/facts",
        events=answered_events(),
        domains=settings.domains,
        by_visit=per == "visit" and not settings.looks_back(per),
        largest_value=LARGEST_VALUE,
        bin_days=settings.bin_days,
        bin_edge=edge,
        any_bin=_ANY_BIN,
    )
