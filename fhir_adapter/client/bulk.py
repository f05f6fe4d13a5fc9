"""Bulk Data `$export` into a folder."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.messages import ExportFile, Manifest, Outcome, decode
from fhir_adapter.client.rest import FhirClient, instant_text, is_reference
from fhir_adapter.client.transport import Answer, Transport
from omop_adapter.errors import InputError
from omop_adapter.progress import step

log = logging.getLogger("sequela.fhir")

_DOING = "export"
_NOT_OFFERED = (400, 404, 405, 422, 501)
_LINK_EXPIRED = (400, 401, 403, 404, 410)


class NoExport(FhirServerError):
    """The server does not offer this export."""


@dataclass(frozen=True)
class Export:
    """`errors` counts, by issue type, what the server says that it failed to export."""

    files: list[Path]
    transaction_time: datetime
    errors: Counter[str]


@dataclass(frozen=True)
class _Listed:
    role: str
    file: ExportFile
    url: str
    needs_token: bool


def export(
    client: FhirClient,
    folder: Path,
    since: datetime | None = None,
    group: str | None = None,
    type_filters: Sequence[str] = (),
) -> Export:
    """Export the client's types, of all patients or a Group's. The server's copy is released afterwards."""
    transport = client.transport
    status_url = _kick_off(client, since, group, type_filters)
    try:
        with step("Waiting for the export"):
            transaction_time, listed = _list_files(transport, status_url)
        files, errors = [], Counter[str]()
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
                    files.append(path)
                advance(1)
        return Export(files, transaction_time, errors)
    finally:
        _release(transport, status_url)


def _kick_off(client: FhirClient, since: datetime | None, group: str | None, filters: Sequence[str]) -> str:
    if group is not None and not is_reference(f"Group/{group}"):
        raise InputError("The group must be the id of a Group on the server, without 'Group/'.")
    asked = {
        "_type": [",".join(client.types)],
        "_since": [instant_text(since)] if since else [],
        "_typeFilter": list(filters),
    }
    # A Patient-level export may leave out Medication, which is in no patient's compartment.
    for path in [f"Group/{group}/$export"] if group else ["$export", "Patient/$export"]:
        try:
            answer = _start(client.transport, path, asked)
        except Refused as refusal:
            if refusal.status not in (*_NOT_OFFERED, 403):
                raise
            cause = str(refusal)
        else:
            if answer.status == 202 and "content-location" in answer.headers:
                return answer.link(answer.headers["content-location"])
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
    for attempt in count():
        try:
            answer = transport.request("GET", url, _DOING, headers={"Accept": "application/json"})
        except Refused as refusal:
            if refusal.status != 429:
                raise
            transport.pause(attempt, refusal.answer.retry_after)
        else:
            if answer.status != 202:
                break
            transport.pause(attempt, answer.retry_after)
    return answer


def _fresh_links(transport: Transport, status_url: str, stale: list[_Listed]) -> list[_Listed]:
    """Files have no ids, so those already fetched can be trusted only if the list has kept its shape."""
    _, fresh = _list_files(transport, status_url)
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
        return Counter(issue.kind for issue in issues if issue.severity in ("error", "fatal"))


def _release(transport: Transport, status_url: str) -> None:
    try:
        transport.farewell(status_url)
    except FhirServerError as error:
        log.warning("%s", error)
