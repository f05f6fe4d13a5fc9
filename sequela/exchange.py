"""The commands that exchange data with a FHIR server: `pull`, `findings` and `unsubscribe`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from fhir_adapter.client import subscriptions
from fhir_adapter.client.errors import FhirServerError
from fhir_adapter.client.pulling.cursors import Cursors, settled_source
from fhir_adapter.client.pulling.files import Method, PullRequest, pull_files
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.findings.sending import Opening, Sender
from fhir_adapter.messages import usual_source
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.sources import StrPath
from omop_adapter.installation import require_own_cdm, writing
from omop_adapter.runs import MAIN, require_published
from omop_adapter.scratch import scratch_folder
from sequela.api import Connection
from sequela.server.settings import read_settings
from sequela.summary import Summary

_WHICH_SOURCE = (
    "The database holds FHIR patients already, so give --source-name. If they came from this server, give "
    'the name that they were loaded under, or "" if they had none; otherwise give a new name.'
)


@dataclass(frozen=True)
class PullResult:
    """`loaded` is None if the server had nothing new. `until` is by the server's clock."""

    method: str
    until: datetime
    loaded: Summary | None


def pull(
    db: Database,
    url: str | None = None,
    *,
    config: StrPath | None = None,
    source_name: str | None = None,
    method: Method = "auto",
    everything: bool = False,
    group: str | None = None,
    type_filters: Iterable[str] = (),
    **settings: Any,
) -> PullResult:
    """Load what changed on a FHIR server since the last pull. `settings` are those of `[fhir]`."""
    asked = PullRequest(method, everything, group, tuple(type_filters))
    fhir, source_name = _settings(config, url, source_name, settings)
    opening = partial(writing, db, exclusive=False)
    with FhirClient(fhir) as client:
        client.check_reachable()
        with opening(create_cdm=True):
            require_own_cdm(db)
            source_name = settled_source(db, fhir, source_name)
            if source_name is None and db.count("results.fhir_person"):
                raise InputError(_WHICH_SOURCE)
        load = partial(Connection(db).load, source_name=source_name or "")
        return pull_into(client, asked, source_name or "", opening, load)


def pull_into(
    client: FhirClient,
    asked: PullRequest,
    source_name: str,
    opening: Opening,
    load: Callable[[list[Path]], Summary],
) -> PullResult:
    """The cursors move after `load` has committed, so a failure at any point only repeats work."""
    cursors = Cursors(client.settings, source_name, asked.selection)
    with opening() as db:
        since = cursors.resume_points(db, client.types)
    with scratch_folder() as folder:
        pulled = pull_files(client, folder, asked, since)
        loaded = load(pulled.files) if pulled.files else None
    with opening() as db:
        cursors.move(db, () if pulled.errors else pulled.types, pulled.until)
    if pulled.errors:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(pulled.errors.items()))
        raise FhirServerError(
            f"The server could export only a part (errors: {kinds}). That part was loaded, and the next pull "
            "asks for the same span again. If a type is the cause, list the others as types."
        )
    return PullResult(pulled.method, pulled.until, loaded)


def send_findings(
    db: Database,
    url: str | None = None,
    *,
    config: StrPath | None = None,
    source_name: str | None = None,
    withdraw: bool = False,
    **settings: Any,
) -> Counter[str]:
    """Bring the server's findings up to date, or `withdraw` them all. Counts sent, withdrawn and refused."""
    fhir, source_name = _settings(config, url, source_name, settings | {"send_findings": True})
    opening = partial(writing, db, exclusive=False)
    with opening():
        require_published(db, "adr", MAIN)
        source_name = settled_source(db, fhir, source_name)
        source_name = usual_source(db) if source_name is None else source_name
    with FhirClient(fhir) as client:
        sender = Sender(client, source_name, opening, opening)
        return sender.apply(sender.changes(withdraw_all=withdraw))


def unsubscribe(config: StrPath) -> int:
    """Delete the subscriptions that deliver to the configured endpoint, and return their number."""
    fhir, _ = _settings(config, None, None, {})
    if not fhir.endpoint:
        raise InputError(f"{config}: [fhir] names no endpoint, so no subscription can be told as ours.")
    with FhirClient(fhir) as client:
        return subscriptions.unsubscribe(client)


def _settings(
    config: StrPath | None, url: str | None, source_name: str | None, given: dict[str, Any]
) -> tuple[FhirServerSettings, str | None]:
    configured = read_settings(config)
    if url and configured.fhir and url.rstrip("/") != configured.fhir.base:
        raise InputError(f"{config} names another FHIR server, and its token or key is for that one alone.")
    if not (url or configured.fhir):
        raise InputError("Give the FHIR server's URL, or a --config file with a [fhir] section.")
    section = asdict(configured.fhir) if configured.fhir else {"url": url}
    chosen = read_settings(fhir=section | {name: value for name, value in given.items() if value is not None})
    assert chosen.fhir is not None
    return chosen.fhir, configured.live.source_name if source_name is None else source_name
