"""Saves what a step learnt as JSON and arrays in one `.npz` file, which cannot hold code.

A function or class is written by name, and only one that is marked `storable` is ever looked up.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse

from omop_adapter.errors import InputError

Known = TypeVar("Known", bound=Callable[..., Any])

# Raise it when a storable function or class changes its name or its fields.
_FORMAT = 2
_known: dict[str, Any] = {}


def storable(known: Known) -> Known:
    _known[_name(known)] = known
    return known


def _name(known: Any) -> str:
    return f"{known.__module__}:{known.__qualname__}"


def save(value: Any, path: str | Path) -> None:
    arrays: dict[str, Any] = {}
    text = json.dumps({"format": _FORMAT, "value": _packed(value, arrays)})
    with Path(path).open("wb") as file:
        np.savez_compressed(file, contents=np.frombuffer(text.encode(), np.uint8), **arrays)


def load(path: str | Path) -> Any:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            contents = json.loads(arrays["contents"].tobytes())
            if contents["format"] != _FORMAT:
                raise InputError(f"{path}: was saved by another version of Sequela. Fit the steps again.")
            return _unpacked(contents["value"], arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (BadZipFile, EOFError, ImportError, LookupError, RecursionError, TypeError, ValueError):
        raise InputError(f"{path}: is damaged, or was not written by Preprocessor.save.") from None


def _packed(value: Any, arrays: dict[str, Any]) -> Any:
    """A scalar as it is, and anything else as a list of its kind and its parts."""

    def of_kind(kind: str, *parts: Any) -> list[Any]:
        return [kind, *(_packed(part, arrays) for part in parts)]

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.Index):
        return of_kind("index", np.asarray(value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return of_kind("objects", *value)
    if isinstance(value, np.ndarray):
        arrays[key := str(len(arrays))] = value
        return ["array", key]
    if issparse(value):
        by_row = value.tocsr()
        return of_kind("sparse", (by_row.data, by_row.indices, by_row.indptr), by_row.shape)
    if isinstance(value, list | tuple | set):
        return of_kind("tuple" if isinstance(value, tuple) else "list", *value)
    if isinstance(value, Mapping):
        return of_kind("dict", *value.items())
    if isinstance(value, partial):
        return of_kind("partial", value.func, value.args, value.keywords)
    if type(value) in _known.values():
        return of_kind("instance", type(value), vars(value))
    if callable(value) and value in _known.values():
        return ["known", _name(value)]
    raise InputError(f"A {type(value).__name__} cannot be saved. Use text, numbers and lists of them.")


def _unpacked(packed: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if not isinstance(packed, list):
        return packed
    match packed[0], [_unpacked(part, arrays) for part in packed[1:]]:
        case "list", parts:
            return parts
        case "tuple", parts:
            return tuple(parts)
        case "dict", parts:
            return dict(parts)
        case "objects", parts:
            return np.array(parts, object)
        case "array", [key]:
            return arrays[key]
        case "index", [labels]:
            return pd.Index(labels)
        case "sparse", [stored, shape]:
            matrix = csr_matrix(stored, shape)
            matrix.check_format()
            return matrix
        case "partial", [function, arguments, keywords]:
            return partial(function, *arguments, **keywords)
        case "instance", [kind, fields]:
            instance = object.__new__(kind)
            vars(instance).update(fields)
            return instance
        case "known", [str(name)] if name.startswith("analytics."):
            import_module(name.partition(":")[0])
            return _known[name]
    raise ValueError(packed[0])
