"""The status that opens a topic notification: Parameters in R4, SubscriptionStatus in R4B and R5."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec

from fhir_adapter.reading.decoding import Json, Unreadable, parse

_MOST_SUBSCRIPTIONS = 1000


@dataclass(frozen=True)
class Status:
    subscription: str
    type: str
    # How many events the server has had for the subscription, if it says.
    events: int | None
    event_numbers: frozenset[int]
    # The URLs of each event's context and focus.
    references: tuple[str, ...]
    has_empty_event: bool
    reports_error: bool


class EventCounts:
    """The last count of events heard of each subscription. After a restart any earlier event is a gap."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def shows_gap(self, status: Status) -> bool:
        """Whether events may have gone by unheard: the count skipped some, or went back."""
        if status.events is None:
            return False
        last = self._counts.get(status.subscription, 0)
        carried = sum(last < number <= status.events for number in status.event_numbers)
        return status.events - last != carried

    def record(self, status: Status) -> None:
        if status.events is None:
            return
        self._counts.pop(status.subscription, None)
        self._counts[status.subscription] = status.events
        if len(self._counts) > _MOST_SUBSCRIPTIONS:
            del self._counts[next(iter(self._counts))]


class _Reference(msgspec.Struct):
    reference: str | None = None


class _Event(msgspec.Struct, rename="camel"):
    event_number: int | None = None
    focus: _Reference | None = None
    additional_context: list[_Reference] = []


class _SubscriptionStatus(msgspec.Struct, rename="camel"):
    type: str
    subscription: _Reference | str = ""
    status: str | None = None
    events_since_subscription_start: int | None = None
    notification_event: list[_Event] = []
    error: list[Any] = []


def read_status(resource_type: str, raw: Json) -> Status | None:
    """The status in a resource, or None if it is something else."""
    if resource_type == "SubscriptionStatus":
        content = parse(raw)
    elif resource_type == "Parameters":
        content = _as_elements(parse(raw, dict[str, Any]).get("parameter"))
        if not {"subscription", "type"} <= content.keys():
            return None
    else:
        return None
    try:
        # Not strict, because counters are sent as strings.
        found = msgspec.convert(content, _SubscriptionStatus, strict=False)
    except msgspec.ValidationError as error:
        raise Unreadable(f"has a malformed subscription status: {error}") from None
    return _status(found)


def _as_elements(parameters: Any) -> dict[str, Any]:
    """The backport's parameters, named and nested as the elements of a SubscriptionStatus."""
    try:
        listed = msgspec.convert(parameters or [], list[dict[str, Any]])
    except msgspec.ValidationError:
        raise Unreadable("has malformed parameters") from None
    elements: dict[str, Any] = {}
    for parameter in listed:
        first, *rest = str(parameter.get("name")).split("-")
        name = first + "".join(word.capitalize() for word in rest)
        values = (value for key, value in parameter.items() if key.startswith("value"))
        value = _as_elements(parameter["part"]) if "part" in parameter else next(values, None)
        if name in ("notificationEvent", "additionalContext", "error"):
            elements.setdefault(name, []).append(value)
        else:
            elements[name] = value
    return elements


def _status(found: _SubscriptionStatus) -> Status:
    events = found.notification_event
    numbers = frozenset(event.event_number for event in events if event.event_number is not None)
    named = [each for event in events for each in (*event.additional_context, event.focus)]
    subscription = found.subscription if isinstance(found.subscription, str) else found.subscription.reference
    count = found.events_since_subscription_start
    is_bare = found.type == "event-notification" and not events
    return Status(
        subscription=(subscription or "").rpartition("/")[2][:64],
        type=found.type,
        events=max(numbers, default=None) if count is None else count,
        event_numbers=numbers,
        references=tuple(each.reference for each in named if each and each.reference),
        has_empty_event=is_bare or any(not (event.focus and event.focus.reference) for event in events),
        reports_error=bool(found.error) or found.status in ("error", "off"),
    )
