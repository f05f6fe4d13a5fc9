"""Bulk Data `$export` into a folder."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path

from fhir_adapter.client.addresses import is_reference
from fhir_adapter.client.answers import ExportFile, Manifest, Outcome, decode
from fhir_adapter.client.connection.answer import Answer
from fhir_adapter.client.connection.transport import PLAIN_JSON, Transport
from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.rest import FhirClient, instant_text
from omop_adapter.errors import InputError
from omop_adapter.progress import step

log = logging.getLogger("sequela.fhir")

LONGEST_EXPORT_HOURS = 72

_DOING = "export"
_NOT_OFFERED = (400, 404, 405, 422, 501)
_LINK_EXPIRED = (400, 401, 403, 404, 410)


class NoExport(FhirServerError):
    """The server does not offer this export."""


@dataclass(frozen=True)
class Export:
    """`files` has each file's type, and holds every change before `until`.

    `errors` counts, by issue type, what the server failed to export.
    """

    types: tuple[str, ...]
    files: dict[Path, str]
    until: datetime
    errors: Counter[str]


@dataclass(frozen=True)
class _Listed:
    role: str
    file: ExportFile
    url: str
    needs_token: bool

    @property
    def place(self) -> str:
        """The URL without its query, where a signature would be."""
        return self.url.partition("?")[0]


def export(
    client: FhirClient,
    folder: Path,
    since: Mapping[str, datetime],
    group: str | None = None,
    type_filters: Sequence[str] = (),
) -> Export:
    """Export the client's types, of all patients or a Group's. The server's copy is released afterwards."""
    transport = client.transport
    accepted, types = _kick_off(client, since, group, type_filters)
    status_url, began_at = accepted.link(accepted.headers["content-location"]), accepted.sent_at
    try:
        with step("Waiting for the export"):
            transaction_time, listed = _list_files(transport, status_url)
        files, errors = {}, Counter[str]()
        with step("Downloading", total=len(listed)) as advance:
            for number in range(len(listed)):
                path = folder / f"{listed[number].role}-{number + 1:05}.ndjson"
                try:
                    _download(transport, listed[number], path)
                except Refused as refusal:
                    if refusal.status not in _LINK_EXPIRED:
                        raise
                    listed = _fresh_links(transport, status_url, listed)
                    _download(transport, listed[number], path)
                if listed[number].role == "outcome":
                    errors += _errors_in(path)
                elif path.stat().st_size:
                    files[path] = listed[number].file.type
                advance(1)
        # HAPI and Medplum give the time when the export ended, though it may lack what changed as it ran.
        return Export(types, files, min(transaction_time, began_at), errors)
    finally:
        _release(transport, status_url)


def _kick_off(
    client: FhirClient, since: Mapping[str, datetime], group: str | None, filters: Sequence[str]
) -> tuple[Answer, tuple[str, ...]]:
    if group is not None and not is_reference(f"Group/{group}"):
        raise InputError("The group must be the id of a Group on the server, without 'Group/'.")
    for path in [f"Group/{group}/$export"] if group else ["$export", "Patient/$export"]:
        # Medication is in no patient's compartment, so only a system's export need accept it.
        types = tuple(name for name in client.types if path == "$export" or name != "Medication")
        starts = [since[name] for name in types if name in since]
        asked = {
            "_type": [",".join(types)],
            "_since": [instant_text(min(starts))] if starts and len(starts) == len(types) else [],
            "_typeFilter": list(filters),
        }
        try:
            answer = _start(client.transport, path, asked)
        except Refused as refusal:
            if refusal.status not in (*_NOT_OFFERED, 403):
                raise
            cause = str(refusal)
        else:
            if answer.status == 202 and "content-location" in answer.headers:
                return answer, types
            cause = f"Could not {_DOING}: the server named no status URL."
    raise NoExport(cause)


def _start(transport: Transport, path: str, asked: dict[str, list[str]]) -> Answer:
    """By GET, which servers must accept up to version 3 of the guide, or else by POST."""
    headers = {"Prefer": "respond-async"}
    try:
        return transport.request("GET", path, _DOING, query=asked, headers=headers)
    except Refused as refusal:
        if refusal.status != 405:
            raise
    parameters = [
        {"name": name, "valueInstant" if name == "_since" else "valueString": value}
        for name, values in asked.items()
        for value in values
    ]
    body = {"resourceType": "Parameters", "parameter": parameters}
    return transport.request("POST", path, _DOING, body=body, headers=headers)


def _list_files(transport: Transport, status_url: str) -> tuple[datetime, list[_Listed]]:
    listed: dict[str, _Listed] = {}
    for answer, manifest in _manifests(transport, status_url):
        roles = {
            "output": manifest.output,
            "deleted": manifest.deleted,
            "outcome": manifest.error + manifest.outcome,
        }
        listed |= {
            file.url: _Listed(role, file, answer.link(file.url), manifest.requires_access_token)
            for role, files in roles.items()
            for file in files
        }
    return manifest.transaction_time, list(listed.values())


def _manifests(transport: Transport, url: str) -> Iterator[tuple[Answer, Manifest]]:
    followed = set()
    while url not in followed:
        followed.add(url)
        answer = _when_complete(transport, url)
        manifest = decode(answer.content, Manifest, "read the export's manifest")
        yield answer, manifest
        if not manifest.next_url:
            return
        url = answer.link(manifest.next_url)
    raise FhirServerError(f"Could not {_DOING}: the manifest's pages go round in a circle.")


def _when_complete(transport: Transport, url: str) -> Answer:
    """Being told to slow down is no failure here, however often it happens."""
    deadline = time.monotonic() + LONGEST_EXPORT_HOURS * 3600
    for attempt in takewhile(lambda _: time.monotonic() < deadline, count()):
        try:
            answer = transport.request("GET", url, _DOING, headers=PLAIN_JSON)
        except Refused as refusal:
            if refusal.status != 429:
                raise
            transport.pause(attempt, refusal.answer.retry_after)
        else:
            if answer.status != 202:
                return answer
            transport.pause(attempt, answer.retry_after)
    raise FhirServerError(f"Could not {_DOING}: the server was not done after {LONGEST_EXPORT_HOURS} hours.")


def _fresh_links(transport: Transport, status_url: str, stale: list[_Listed]) -> list[_Listed]:
    """Files have no ids, so those already fetched can be trusted only if the list has kept its shape."""
    _, fresh = _list_files(transport, status_url)
    by_place = {each.place: each for each in fresh}
    if len(by_place) == len(fresh) and sorted(by_place) == sorted(each.place for each in stale):
        fresh = [by_place[each.place] for each in stale]
    shapes = [[(each.role, each.file.type, each.file.count) for each in files] for files in (stale, fresh)]
    if shapes[0] != shapes[1]:
        raise FhirServerError(f"Could not {_DOING}: its links expired, and the server now lists other files.")
    return fresh


def _download(transport: Transport, listed: _Listed, path: Path) -> None:
    doing = f"download the export's file {path.name}"
    with path.open("w+b") as file:
        transport.download(listed.url, file, listed.needs_token, doing)
        file.seek(0)
        lines = sum(not line.isspace() for line in file)
    if listed.role == "output" and lines < (listed.file.count or 0):
        raise FhirServerError(f"Could not {doing}: it has {lines:,} of its {listed.file.count:,} resources.")


def _errors_in(path: Path) -> Counter[str]:
    with path.open("rb") as file:
        outcomes = (decode(line, Outcome, "read the export's errors") for line in file if not line.isspace())
        issues = (issue for outcome in outcomes for issue in outcome.issue)
        return Counter(issue.kind for issue in issues if issue.is_error)


def _release(transport: Transport, status_url: str) -> None:
    try:
        transport.farewell(status_url)
    except FhirServerError as error:
        # HAPI answers 404 for an export that has finished.
        if not (isinstance(error, Refused) and error.is_gone):
            log.warning("%s", error)
