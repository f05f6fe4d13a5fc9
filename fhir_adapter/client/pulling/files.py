"""Copies a server's resources, or its changes, into files that can be loaded."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Literal, get_args

import msgspec

from fhir_adapter.client.answers import bundle_of
from fhir_adapter.client.pulling import bulk, changes
from fhir_adapter.client.pulling.medications import read_medications
from fhir_adapter.client.rest import FhirClient
from omop_adapter.errors import InputError
from omop_adapter.progress import step

log = logging.getLogger("sequela.fhir")

Method = Literal["auto", "export", "search"]


@dataclass(frozen=True)
class PullRequest:
    """`auto` exports where the server can, and otherwise searches. `everything` ignores the cursor."""

    # Over the API, a misspelt filter must not pull everything.
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    method: Method = "auto"
    everything: bool = False
    group: str | None = None
    type_filters: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"The method must be one of {', '.join(get_args(Method))}.")
        if self.selection and self.method == "search":
            raise InputError("A group or type filter needs an export, and cannot be used with search.")

    @property
    def selection(self) -> str:
        """Each selection has cursors of its own, since it says nothing of what it leaves out."""
        return " ".join([*([f"Group/{self.group}"] if self.group else []), *sorted(self.type_filters)])


@dataclass(frozen=True)
class Pulled:
    """With any `errors`, the files are incomplete and the cursor must stay."""

    method: str
    types: tuple[str, ...]
    files: list[Path]
    until: datetime
    errors: Counter[str] = field(default_factory=Counter)


def pull_files(client: FhirClient, folder: Path, asked: PullRequest, since: Mapping[str, datetime]) -> Pulled:
    """The caller loads `files`, and only then moves the cursors of `types` to `until`."""
    pulled = _resources(client, folder, asked, {} if asked.everything else since)
    # Many exports list no deletes, and one of everything never does.
    if entries := changes.deletions(client, since):
        pulled.files.append(folder / "history.json")
        pulled.files[-1].write_bytes(bundle_of("history", entries))
    return pulled


def _resources(client: FhirClient, folder: Path, asked: PullRequest, since: Mapping[str, datetime]) -> Pulled:
    if asked.method != "search":
        try:
            return _export(client, folder, asked, since)
        except bulk.NoExport as refusal:
            if asked.method == "export" or asked.selection:
                raise
            log.info("%s Searching instead.", refusal)
    return _search(client, folder, since)


def _export(client: FhirClient, folder: Path, asked: PullRequest, since: Mapping[str, datetime]) -> Pulled:
    done = bulk.export(client, folder, since, asked.group, asked.type_filters)
    files, extra = list(done.files), folder / "Medication.ndjson"
    if "Medication" in client.types and "Medication" not in done.files.values():
        uses = [path for path, name in done.files.items() if name.startswith("Medication")]
        with step("Reading Medications"):
            read_medications(client, uses, extra)
        files += [extra] if extra.stat().st_size else []
    return Pulled("export", done.types, files, done.until, done.errors)


def _search(client: FhirClient, folder: Path, since: Mapping[str, datetime]) -> Pulled:
    until, files = client.now(), []
    with step("Searching", total=len(client.types)) as advance:
        for name in client.types:
            path = folder / f"{name}.ndjson"
            with path.open("wb") as file:
                for page in changes.changed(client, name, since.get(name)):
                    file.writelines(msgspec.json.format(each.resource, indent=-1) + b"\n" for each in page)
            files += [path] if path.stat().st_size else []
            advance(1)
    return Pulled("search", client.types, files, until)
