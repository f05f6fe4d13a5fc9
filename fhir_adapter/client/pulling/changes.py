"""What changed on a server since some moment: resources by search, and deletes by history."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain
from typing import Any

from fhir_adapter.client.answers import Bundle, Entry, Header, decode, moment_in
from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.rest import FhirClient, Found, instant_text, matches_in
from fhir_adapter.mapping.references import split_url

log = logging.getLogger("sequela.fhir")

MOST_PASSES = 5

_MEDPLUM_LEAST_PAGE = 20


def changed(client: FhirClient, resource_type: str, since: datetime | None) -> Iterator[list[Found]]:
    """Pages of the resources written since then. One may come more than once.

    Many servers page by offset. With the newest first, a write meanwhile only repeats a match, but a delete
    hides one; so a search whose total falls is made again.
    """
    for _ in range(MOST_PASSES):
        total, has_shrunk = 0, False
        for page in _pages(client, resource_type, since):
            yield matches_in(page, resource_type)
            if page.total is not None:
                total, has_shrunk = page.total, has_shrunk or page.total < total
        if not has_shrunk:
            return
    raise FhirServerError(
        f"Could not search for {resource_type}: matches were deleted during each of {MOST_PASSES} passes."
    )


def _pages(client: FhirClient, resource_type: str, since: datetime | None) -> Iterator[Bundle]:
    doing = f"search for {resource_type}"
    query = {"_lastUpdated": f"ge{instant_text(since)}"} if since else {}
    if client.capabilities.is_product("medplum"):
        # It refuses offsets past 10,000, and pages by a cursor only in this order and from this size.
        size = max(client.settings.page_size, _MEDPLUM_LEAST_PAGE)
        return client.pages(resource_type, query | {"_sort": "_lastUpdated", "_count": str(size)}, doing)
    pages = client.pages(resource_type, query | {"_sort": "-_lastUpdated"}, doing)
    try:
        return chain([next(pages)], pages)
    except Refused as refusal:
        # Sorting is optional in FHIR.
        if refusal.status not in (400, 422, 501):
            raise
        return client.pages(resource_type, query, doing)


def deletions(client: FhirClient, since: Mapping[str, datetime]) -> list[dict[str, Any]]:
    """History entries for what now stands deleted, of each type since its moment, where history is kept."""
    paths = {
        f"{name}/_history": moment
        for name, moment in since.items()
        if "history-type" in client.offered.get(name, ())
    }
    if len(paths) < len(since) and "history-system" in client.offered[""]:
        paths = {"_history": min(since.values())}
    elif len(paths) < len(since):
        _warn_once(client, "", "The FHIR server offers no history of some types.")
    found, seen = [], set()
    for path, moment in paths.items():
        for entry in _history(client, path, moment):
            resource_type, resource_id = target = _target(entry)
            if entry.request.method == "DELETE" and resource_type in since and target not in seen:
                request = {"method": "DELETE", "url": f"{resource_type}/{resource_id}"}
                found.append({"request": request, "response": entry.response})
            seen.add(target)
    return found


def _history(client: FhirClient, path: str, since: datetime) -> Iterator[Entry]:
    """Newest first. Some servers' next links forget `_since`, so the first page that is older ends it."""
    if path in client.refused_histories:
        return
    oldest = since.replace(microsecond=0)
    pages = client.pages(path, {"_since": instant_text(since)}, f"read {path}")
    try:
        first = next(pages)
    except Refused as refusal:
        if refusal.status not in (400, 403, 404, 405, 422, 501):
            raise
        _warn_once(client, path, str(refusal))
        return
    for page in chain([first], pages):
        recent = [each for each in page.entry if (moment_in(each.response.last_modified) or oldest) >= oldest]
        yield from recent
        if page.entry and not recent:
            return


def _warn_once(client: FhirClient, path: str, cause: str) -> None:
    if path not in client.refused_histories:
        client.refused_histories.add(path)
        log.warning("%s Deletes there will be missed unless they are notified or exported.", cause)


def _target(entry: Entry) -> tuple[str | None, str | None]:
    if parts := split_url(entry.request.url) or split_url(entry.full_url):
        return parts[1], parts[2]
    header = decode(entry.resource, Header, "read a history") if entry.resource else None
    return (header.resource_type, header.id) if header else (None, None)
