"""Findings as NDJSON files, laid out as a bulk export is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from fhir_adapter.client.answers import bundle_of
from fhir_adapter.findings.identity import FINDING_SYSTEM, FINDING_TYPES, resource_id
from fhir_adapter.findings.reading import Finding, read_findings
from fhir_adapter.findings.resources import Json, resources_of, withdrawn
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.ids import stable_id
from omop_adapter.scratch import whole_files
from omop_adapter.workers import map_on_cores

Source = tuple[str | None, int]


@dataclass(frozen=True)
class WrittenFindings:
    """`withdrawn` counts those that an earlier export to the folder held, and that no longer stand."""

    folder: Path
    standing: int
    withdrawn: int


def write_findings(db: Database, folder: Path) -> list[WrittenFindings]:
    """Ids mean something on one server only, so each source after the first gets a folder of its own."""
    sources = [(row["source_name"], row["variant"]) for row in db.fetch("exchange/sources").to_pylist()]
    folders = {source: folder / _folder_name(source) for source in sources[1:]}
    grouped: dict[Path, list[Finding]] = {folder: []} | {
        each: [] for each in folders.values() if each.exists()
    }
    for finding in read_findings(db):
        place = folders.get((finding.source_name, finding.variant), folder) if finding.patient_id else folder
        grouped.setdefault(place, []).append(finding)
    now = datetime.now(UTC)
    return [_write_folder(place, findings, now) for place, findings in grouped.items()]


def _folder_name(source: Source) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "-", source[0] or "unnamed")[:60]
    return f"source-{name}-{stable_id(repr(source)) % 16**6:06x}"


def _write_folder(folder: Path, findings: list[Finding], now: datetime) -> WrittenFindings:
    earlier = _read_folder(folder)
    built = map_on_cores(lambda each: resources_of(each, now, earlier.get(each.finding_id, ())), findings)
    current = {each.finding_id: resources for each, resources in zip(findings, built, strict=True)}
    gone = sorted(earlier.keys() - current.keys())
    for each in gone:
        is_standing = any(resource.get("status") == "preliminary" for resource in earlier[each])
        replaced = [withdrawn(resource, now) for resource in earlier[each]] if is_standing else earlier[each]
        current[each] = [resource for resource in replaced if resource]
    resources = [each for key in sorted(current) for each in current[key]]
    requests = (
        {"method": "DELETE", "url": f"AdverseEvent/{resource_id(each, 'AdverseEvent')}"} for each in gone
    )
    deletions = (bundle_of("transaction", [{"request": each}]) for each in requests)
    folder.mkdir(parents=True, exist_ok=True)
    with whole_files(folder) as drafts:
        for name in FINDING_TYPES:
            lines = (msgspec.json.encode(each) for each in resources if each["resourceType"] == name)
            _write_lines(drafts / f"{name}.ndjson", lines)
        _write_lines(drafts / "deleted.ndjson", deletions)
    return WrittenFindings(folder, len(findings), len(gone))


def _read_folder(folder: Path) -> dict[str, list[Json]]:
    """An earlier export's resources, by finding. Files that hold anything else are never replaced."""
    held = {name: _read_lines(folder / f"{name}.ndjson") for name in FINDING_TYPES}
    ids = [each["id"] for each in held["DetectedIssue"] if FINDING_SYSTEM in str(each.get("identifier"))]
    found = defaultdict(list)
    for name, resources in held.items():
        owners = {resource_id(each, name): each for each in ids}
        for resource in resources:
            if resource.get("id") in owners:
                found[owners[resource["id"]]].append(resource)
            elif FINDING_SYSTEM not in str(resource.get("identifier")):
                raise _not_ours(folder / f"{name}.ndjson")
    if not ids and _read_lines(folder / "deleted.ndjson"):
        raise _not_ours(folder / "deleted.ndjson")
    return found


def _read_lines(path: Path) -> list[Json]:
    try:
        return msgspec.json.Decoder(Json).decode_lines(path.read_bytes()) if path.exists() else []
    except (ValueError, RecursionError):
        raise _not_ours(path) from None


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} holds something other than Sequela's findings. Give another folder.")


def _write_lines(path: Path, lines: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)
