"""Keeps one Subscription on the server for each resource type or topic."""

from __future__ import annotations

import hmac
from dataclasses import dataclass
from typing import Any

from fhir_adapter.client.answers import decode
from fhir_adapter.client.connection.transport import FHIR_JSON
from fhir_adapter.client.errors import FhirServerError, Refused
from fhir_adapter.client.rest import FhirClient

REASON = "Sequela drug-safety monitoring"

_BACKPORT = "http://hl7.org/fhir/uv/subscriptions-backport/StructureDefinition/backport-"
_HAPI = "http://hapifhir.io/fhir/StructureDefinition/"
_MEDPLUM = "https://medplum.com/fhir/StructureDefinition/"
# Older releases read only the second.
_MEDPLUM_SECRET = (
    f"{_MEDPLUM}subscription-secret",
    "https://www.medplum.com/fhir/StructureDefinition/subscription-secret",
)
# The most that it allows: about three days. It has no history from which to learn of a missed delete.
_MEDPLUM_ATTEMPTS = 18

Json = dict[str, Any]


@dataclass(frozen=True)
class Receiver:
    """The bearer token that notifications must carry, and the key that Medplum signs them with."""

    token: str
    secret: str | None = None


def keep_subscribed(client: FhirClient, receiver: Receiver) -> dict[str, str]:
    """Create what is missing, rewrite what is stale, ended or in error, and delete what is left over.

    Returns the status of each type or topic, or the reason why it was refused.
    """
    existing = _registered(client)
    statuses = {}
    for name in client.settings.topics or client.types:
        wanted = _subscription(client, name, receiver)
        current = next((each for each in existing if _subject(each) == name), None)
        if current:
            existing.remove(current)
        if current and _is_standing(current, wanted):
            statuses[name] = current["status"]
            continue
        try:
            if current:
                client.update(wanted | {"id": current["id"]})
            else:
                client.create(wanted)
            statuses[name] = "requested"
        except Refused as refusal:
            if not refusal.is_lasting:
                raise
            statuses[name] = str(refusal)
    for spare in existing:
        client.delete(f"Subscription/{spare['id']}")
    return statuses


def unsubscribe(client: FhirClient) -> int:
    """Delete the subscriptions that deliver to this endpoint, and return their number."""
    existing = _registered(client)
    for each in existing:
        client.delete(f"Subscription/{each['id']}")
    return len(existing)


def _registered(client: FhirClient) -> list[Json]:
    """Ours, by their reason and endpoint. These are checked here, as a server may ignore the search."""
    endpoint = client.settings.endpoint
    found = {
        each.header.id: decode(each.resource, Json, "search for Subscription")
        for page in client.search("Subscription", {"url": endpoint})
        for each in page
    }
    try:
        return [
            each
            for each in found.values()
            if each.get("reason", "").startswith(REASON) and each["channel"].get("endpoint") == endpoint
        ]
    except (AttributeError, KeyError):
        raise FhirServerError("The server holds a Subscription that is not in FHIR R4's form.") from None


def _subject(subscription: Json) -> str:
    return subscription.get("criteria", "").removesuffix("?")


def _is_standing(current: Json, wanted: Json) -> bool:
    """A server may hide the headers, so the reason carries a digest of all that was asked for."""
    return current.get("status") in ("active", "requested") and current["reason"] == wanted["reason"]


def _subscription(client: FhirClient, name: str, receiver: Receiver) -> Json:
    settings, is_medplum = client.settings, client.capabilities.is_product("medplum")
    channel: Json = {
        "type": "rest-hook",
        "endpoint": settings.endpoint,
        "header": [f"Authorization: Bearer {receiver.token}"],
    }
    # No criterion names a status, since a resource that stops matching is not reported.
    subscription: Json = {"resourceType": "Subscription", "status": "requested", "channel": channel}
    subscription["criteria"] = name if settings.topics or is_medplum else f"{name}?"
    if settings.topics or settings.content != "empty":
        channel["payload"] = FHIR_JSON
    if settings.topics:
        subscription["meta"] = {"profile": [f"{_BACKPORT}subscription"]}
        content = {"url": f"{_BACKPORT}payload-content", "valueCode": settings.content}
        heartbeat = {"url": f"{_BACKPORT}heartbeat-period", "valueUnsignedInt": settings.heartbeat_seconds}
        channel |= {"_payload": {"extension": [content]}, "extension": [heartbeat]}
    if client.capabilities.is_product("hapi"):
        deletes = {"url": f"{_HAPI}subscription-send-delete-messages", "valueBoolean": True}
        channel.setdefault("extension", []).append(deletes)
    if is_medplum:
        # Medplum activates nothing itself.
        subscription |= {"status": "active", "extension": _medplum_extensions(receiver)}
    digest = hmac.new(receiver.token.encode(), repr(subscription).encode(), "sha256").hexdigest()
    return subscription | {"reason": f"{REASON} ({digest[:12]})"}


def _medplum_extensions(receiver: Receiver) -> list[Json]:
    """No interaction is named: then all three are sent, whereas older releases heed only the first named."""
    secret = [{"url": url, "valueString": receiver.secret} for url in _MEDPLUM_SECRET if receiver.secret]
    return [*secret, {"url": f"{_MEDPLUM}subscription-max-attempts", "valueInteger": _MEDPLUM_ATTEMPTS}]
