"""The functions that a study may call, and the check of what it passes them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any

from analytics.data import unknown_name
from omop_adapter.errors import InputError
from sequela.studies.tables import IDENTIFIERS
from sequela.studies.type_checks import check_parameters

NAMESPACES = ("pp", "tl", "pl")
# The runner decides where things are drawn and saved, and that steps work on the study's data.
_RESERVED = {"save", "path", "show", "ax", "return_fig", "copy", "inplace"}
_DATA_PARAMETERS = ("adata", "edata")
_ID_PARAMETERS = ("patient_key", "cluster_col")
_SEED_PARAMETERS = ("random_state", "seed", "rng")


def public_function(name: str) -> Callable[..., Any]:
    """The function of `sq.pp`, `sq.tl` or `sq.pl` with a name such as "tl.leiden"."""
    known = [
        f"{space}.{each}" for space in NAMESPACES for each in import_module(f"analytics.{space}").__all__
    ]
    if name not in known:
        raise unknown_name("function", name, known)
    space, attribute = name.split(".")
    function = getattr(import_module(f"analytics.{space}"), attribute)
    if inspect.isclass(function):
        raise InputError(f"{name} is a class, and a step calls a function.")
    return function


def check_call(name: str, given: Mapping[str, Any], earlier_ids: Collection[str]) -> None:
    function = public_function(name)
    open_to_study = _parameters(function)
    named = [key for key, each in open_to_study.items() if each.kind != each.VAR_KEYWORD]
    for key, value in given.items():
        if key in _RESERVED or key in _DATA_PARAMETERS:
            raise InputError(f"A study cannot set {key}. Steps work on its data, and plots go to its report.")
        if key not in named:
            raise unknown_name("parameter", key, set(named) - _RESERVED)
        if not name.startswith("pp.") and _shows_identifiers(key, value):
            raise InputError(
                f"{key} would put persons, visits or dates of care in the report. Use an output."
            )
        for step_id in references(value):
            if step_id not in earlier_ids:
                raise unknown_name("earlier step", step_id, earlier_ids)
    for key in named:
        each = open_to_study[key]
        if key not in given and each.default is each.empty and each.kind != each.VAR_POSITIONAL:
            raise InputError(f"It needs the parameter {key}.")
    check_parameters(function, {key: value for key, value in given.items() if not references(value)})


def _shows_identifiers(key: str, value: Any) -> bool:
    named = value if isinstance(value, list) else [value]
    return key == "obs_names" or (key not in _ID_PARAMETERS and any(each in IDENTIFIERS for each in named))


def seeded(name: str, given: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The parameters, with the study's seed if the function takes one and the step gives none."""
    takes = [key for key in _SEED_PARAMETERS if key in _parameters(public_function(name))]
    return dict(given) if given.keys() & takes else {**given, **dict.fromkeys(takes[:1], seed)}


def call(name: str, given: Mapping[str, Any], data: Any, results: Mapping[str, Any]) -> Any:
    """Call a checked step, with the `results` of earlier steps in place of references to them."""
    function = public_function(name)
    values = {key: _resolved(value, results) for key, value in given.items()} | {"show": False}
    values |= dict.fromkeys(_DATA_PARAMETERS, data)
    signature = inspect.signature(function)
    arguments = {key: values[key] for key in signature.parameters if key in values}
    bound = inspect.BoundArguments(signature, arguments)
    return function(*bound.args, **bound.kwargs)


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {key: each for key, each in parameters.items() if key not in _DATA_PARAMETERS}


def references(value: Any) -> list[Any]:
    """The ids in a value that is `{ step = "id" }`, or a list or table of such."""
    if isinstance(value, dict) and value.keys() == {"step"}:
        return [value["step"]]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [step_id for each in inner for step_id in references(each)]


def _resolved(value: Any, results: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_resolved(each, results) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"step"}:
        return results[value["step"]]
    return {key: _resolved(each, results) for key, each in value.items()}
