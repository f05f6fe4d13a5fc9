"""Validates what is sent: with fhir.resources' R4B models, and for what those models let through."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any, get_args

import msgspec

from omop_adapter.errors import SequelaError

# The reference, such as #drug, and the type of each contained resource.
Contained = tuple[tuple[str, str], ...]

_REMEMBERED_ELEMENTS = 5000
# The models list a required value set's top-level codes only, followed by this sign if there are more.
_MORE_CODES = "+"
_OBSERVATION_STATUSES = [
    *("registered", "preliminary", "final", "amended"),
    *("corrected", "cancelled", "entered-in-error", "unknown"),
]


class NotConforming(SequelaError):
    """A resource that Sequela built breaks a rule of FHIR R4."""

    @classmethod
    def at(cls, *steps: str | int) -> NotConforming:
        return cls(f"{'.'.join(map(str, steps))} is not valid in FHIR R4.")


def conforming(resource: dict[str, Any]) -> dict[str, Any]:
    """The resource itself, once it has passed. Errors name the element and not its value."""
    contained = tuple((f"#{each['id']}", each["resourceType"]) for each in resource.get("contained", ()))
    _validated(None, resource, resource["resourceType"], contained)
    return resource


def _validated(declared: Any, content: dict[str, Any], path: str, contained: Contained) -> Any:
    """The model of a resource or element, built from the models of its parts."""
    from fhir.resources.R4B import get_fhir_model_class
    from pydantic import ValidationError

    resource_type = content.get("resourceType")
    model_class: Any = get_fhir_model_class(resource_type) if resource_type else declared
    parts = {name: _part(model_class, name, value, path, contained) for name, value in content.items()}
    try:
        model = model_class.model_validate(parts)
    except ValidationError as error:
        raise NotConforming.at(path, *error.errors()[0]["loc"]) from None
    fields = model_class.model_fields
    for name in sorted(model.model_fields_set):
        rules, held = fields[name].json_schema_extra or {}, getattr(model, name)
        values = held if isinstance(held, list) else [held]
        if not values or not all(_is_allowed(name, value, rules, contained) for value in values):
            raise NotConforming.at(path, name)
    return model


def _part(owner: Any, name: str, value: Any, path: str, contained: Contained) -> Any:
    if isinstance(value, list):
        return [_part(owner, name, each, path, contained) for each in value]
    if isinstance(value, dict) and (declared := _class_of(owner, name)):
        return _element(declared, msgspec.json.encode(value), f"{path}.{name}", contained)
    return value


@lru_cache(maxsize=_REMEMBERED_ELEMENTS)
def _element(declared: Any, text: bytes, path: str, contained: Contained) -> Any:
    """Most elements, such as a drug's code, recur from finding to finding, and are validated once."""
    return _validated(declared, msgspec.json.decode(text), path, contained)


@cache
def _class_of(owner: Any, name: str) -> Any:
    """The model of a field's elements. None for a primitive, or a name that the owner lacks."""
    annotation = owner.model_fields[name].annotation if name in owner.model_fields else None
    # As in `list[ReferenceType] | None`, the element's type always comes first.
    while get_args(annotation):
        annotation = get_args(annotation)[0]
    return annotation.get_model_klass() if annotation and hasattr(annotation, "get_model_klass") else None


def _is_allowed(name: str, value: Any, rules: dict[str, Any], contained: Contained) -> bool:
    if codes := rules.get("enum_values"):
        return value in (_OBSERVATION_STATUSES if name == "status" and _MORE_CODES in codes else codes)
    if targets := rules.get("enum_reference_types"):
        reference, local_types = value.reference or "", dict(contained)
        if reference.startswith("#") and reference not in local_types:
            return False
        steps = reference.partition("/_history/")[0].split("/")
        target = local_types.get(reference) or (steps[-2] if len(steps) > 1 else value.type)
        return target is None or target in targets or "Resource" in targets
    if name == "probabilityDecimal":
        return 0 <= value <= 100
    if name == "probabilityRange":
        return value.low.code == value.high.code == "%" and 0 <= value.low.value <= value.high.value <= 100
    return True
