"""What changed on a server since some moment: resources by search, and deletes by history."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.messages import Bundle, Entry, Header, decode
from fhir_adapter.client.rest import FhirClient, Found, instant_text, matches_in
from fhir_adapter.mapping.dates import instant
from fhir_adapter.mapping.references import split_url

MOST_PASSES = 5


def changed(client: FhirClient, resource_type: str, since: datetime | None) -> Iterator[list[Found]]:
    """Pages of the resources written since then. One may come more than once.

    Many servers page by offset. With the newest first, a write meanwhile only repeats a match, but a delete
    hides one; so a search whose total falls is made again.
    """
    for _ in range(MOST_PASSES):
        total, has_shrunk = 0, False
        for page in _newest_first(client, resource_type, since):
            yield matches_in(page, resource_type)
            if page.total is not None:
                total, has_shrunk = page.total, has_shrunk or page.total < total
        if not has_shrunk:
            return
    raise FhirServerError(
        f"Could not search for {resource_type}: matches were deleted during each of {MOST_PASSES} passes."
    )


def _newest_first(client: FhirClient, resource_type: str, since: datetime | None) -> Iterator[Bundle]:
    doing = f"search for {resource_type}"
    query = {"_lastUpdated": f"ge{instant_text(since)}"} if since else {}
    pages = client.pages(resource_type, query | {"_sort": "-_lastUpdated"}, doing)
    try:
        return chain([next(pages)], pages)
    except Refused as refusal:
        # Sorting is optional in FHIR.
        if refusal.status not in (400, 422, 501):
            raise
        return client.pages(resource_type, query, doing)


def deletions(client: FhirClient, types: Sequence[str], since: datetime) -> list[dict[str, Any]]:
    """A history Bundle's entries for the resources that now stand deleted. None where no history is kept."""
    paths = [f"{name}/_history" for name in types if "history-type" in client.offered.get(name, ())]
    if len(paths) < len(types) and "history-system" in client.offered[""]:
        paths = ["_history"]
    found, seen = [], set()
    for path in paths:
        for entry in _history(client, path, since):
            resource_type, resource_id = target = _target(entry)
            if entry.request.method == "DELETE" and resource_type in types and target not in seen:
                request = {"method": "DELETE", "url": f"{resource_type}/{resource_id}"}
                found.append({"request": request, "response": entry.response})
            seen.add(target)
    return found


def _history(client: FhirClient, path: str, since: datetime) -> Iterator[Entry]:
    """Newest first. Some servers' next links forget `_since`, so this ends at the first page that is older."""
    oldest = since.astimezone(UTC).replace(tzinfo=None, microsecond=0)
    for page in client.pages(path, {"_since": instant_text(since)}, f"read {path}"):
        recent = [each for each in page.entry if (_written_at(each) or oldest) >= oldest]
        yield from recent
        if page.entry and not recent:
            return


def _written_at(entry: Entry) -> datetime | None:
    return instant(entry.response.last_modified) if entry.response.last_modified else None


def _target(entry: Entry) -> tuple[str | None, str | None]:
    if parts := split_url(entry.request.url) or split_url(entry.full_url):
        return parts[1], parts[2]
    header = decode(entry.resource, Header, "read a history") if entry.resource else None
    return (header.resource_type, header.id) if header else (None, None)
