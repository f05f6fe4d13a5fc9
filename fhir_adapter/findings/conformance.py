"""Validates what is sent: with fhir.resources' R4B models, and for what those models let through."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from omop_adapter.errors import SequelaError

# The models list a required value set's top-level codes only, followed by this sign if there are more.
_MORE_CODES = "+"
_OBSERVATION_STATUSES = [
    *("registered", "preliminary", "final", "amended"),
    *("corrected", "cancelled", "entered-in-error", "unknown"),
]


class NotConforming(SequelaError):
    """A resource that Sequela built breaks a rule of FHIR R4."""


def conforming(resource: dict[str, Any]) -> dict[str, Any]:
    """The resource itself, once it has passed. Errors name the element and not its value."""
    from fhir.resources.R4B import get_fhir_model_class
    from pydantic import ValidationError

    name = resource["resourceType"]
    try:
        model = get_fhir_model_class(name).model_validate(resource)
    except ValidationError as error:
        faults = [".".join(map(str, (name, *each["loc"]))) for each in error.errors()]
    else:
        contained = {f"#{each['id']}": each["resourceType"] for each in resource.get("contained", ())}
        faults = list(_faults(model, name, contained))
    if faults:
        raise NotConforming(f"{faults[0]} is not valid in FHIR R4.")
    return resource


def _faults(model: Any, path: str, contained: dict[str, str]) -> Iterator[str]:
    fields = type(model).model_fields
    for name in sorted(model.model_fields_set):
        rules, held = fields[name].json_schema_extra or {}, getattr(model, name)
        if held == []:
            yield f"{path}.{name}"
        for value in held if isinstance(held, list) else [held]:
            if not _is_allowed(name, value, rules, contained):
                yield f"{path}.{name}"
            if hasattr(value, "model_fields_set"):
                yield from _faults(value, f"{path}.{name}", contained)


def _is_allowed(name: str, value: Any, rules: dict[str, Any], contained: dict[str, str]) -> bool:
    if codes := rules.get("enum_values"):
        return value in (_OBSERVATION_STATUSES if name == "status" and _MORE_CODES in codes else codes)
    if targets := rules.get("enum_reference_types"):
        reference = value.reference or ""
        if reference.startswith("#") and reference not in contained:
            return False
        steps = reference.partition("/_history/")[0].split("/")
        target = contained.get(reference) or (steps[-2] if len(steps) > 1 else value.type)
        return target is None or target in targets or "Resource" in targets
    if name == "probabilityDecimal":
        return 0 <= value <= 100
    if name == "probabilityRange":
        return value.low.code == value.high.code == "%" and 0 <= value.low.value <= value.high.value <= 100
    return True
