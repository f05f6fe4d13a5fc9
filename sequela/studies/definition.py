"""Reads a study file, and checks all of it before anything runs."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from analytics.data import unknown_name
from dst.adr.synthesis.protocol import file_digest
from omop_adapter.errors import InputError
from omop_adapter.runs import MAIN
from sequela.studies.calls import check_call
from sequela.studies.data import Data, found_file
from sequela.studies.reactions import Reactions
from sequela.studies.type_checks import check_parameters

MOST_BYTES = 256 * 1024
MOST_DEPTH = 8
MOST_STEPS = 200
MOST_OUTPUTS = 20
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")

Part = TypeVar("Part")


@dataclass(frozen=True)
class Step:
    run: str
    parameters: dict[str, Any] = field(default_factory=dict)
    id: str | None = None
    title: str | None = None


@dataclass(frozen=True)
class Output:
    column: str
    name: str | None = None
    description: str = ""
    cohorts: bool = False
    observations: bool = False

    @property
    def title(self) -> str:
        return self.name or self.column


@dataclass(frozen=True)
class _Top:
    name: str
    reactions: dict[str, Any] | None = None
    data: dict[str, Any] | None = None
    steps: list[dict[str, Any]] = field(default_factory=list)
    outputs: list[dict[str, Any]] = field(default_factory=list)
    title: str | None = None
    description: str = ""
    seed: int = 0
    save_data: bool = False


@dataclass(frozen=True)
class Study:
    path: Path
    name: str
    title: str
    description: str
    seed: int
    save_data: bool
    reactions: Reactions | None
    data: Data | None
    steps: list[Step]
    outputs: list[Output]
    protocol: str
    """What decides the results, as JSON. It is the same wherever the file is run."""

    @property
    def is_from_file(self) -> bool:
        return self.data is not None and self.data.table is not None


def read_study(path: Path) -> Study:
    """The study in a file. The error lists every part of it that is wrong."""
    problems: list[str] = []

    @contextmanager
    def checking(place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.append(f"{path}{place}: {error}")

    with checking(""):
        top = _built(_Top, _parsed(path))
        _check_limits(top)
    if problems:
        raise InputError(problems[0])

    with checking(", [reactions]"):
        reactions = None if top.reactions is None else Reactions.read(top.reactions, path.parent, top.seed)
    with checking(", [data]"):
        data = None if top.data is None else _built(Data, top.data).checked(path.parent)
    steps: list[Step] = []
    earlier_ids: list[str] = []
    for number, given in enumerate(top.steps, 1):
        with checking(f", {step_place(number, given.get('run'))}"):
            steps.append(step := _built(Step, given))
            check_call(step.run, step.parameters, earlier_ids)
            if step.id in earlier_ids:
                raise InputError(f"An earlier step has the id {step.id!r} too.")
        earlier_ids += [given["id"]] if "id" in given else []
    outputs: list[Output] = []
    for number, given in enumerate(top.outputs, 1):
        with checking(f", output {number}"):
            output = _built(Output, given)
            _check_output(output, outputs, is_from_file="table" in (top.data or {}))
            outputs.append(output)
    if problems:
        raise InputError("\n".join(problems))
    protocol = _protocol(top, path.parent)
    words = top.name, top.title or top.name, top.description
    return Study(path, *words, top.seed, top.save_data, reactions, data, steps, outputs, protocol)


def _protocol(top: _Top, folder: Path) -> str:
    cohorts = [(top.reactions or {}).get("cohort"), (top.data or {}).get("build", {}).get("cohort")]
    decisive = {
        "data": top.data,
        "steps": [[step["run"], step.get("parameters", {})] for step in top.steps],
        "cohorts": [file_digest(found_file(folder, each)) for each in cohorts if isinstance(each, str)],
    }
    return json.dumps(decisive, sort_keys=True, default=str, ensure_ascii=False)


def step_place(number: int, function: object) -> str:
    return f"step {number}" + (f" ({function})" if isinstance(function, str) else "")


def _parsed(path: Path) -> dict[str, Any]:
    too_deep = InputError(f"Lists and tables may be nested {MOST_DEPTH} deep at most.")
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"A study file may have {MOST_BYTES // 1024} KB at most.")
        text = content.decode("utf-8-sig")
        # Parsing takes time with the square of the parts of a dotted key.
        if any(line.count(".") > 2_000 for line in text.split("\n")):
            raise InputError("A line may hold 2,000 dots at most. Break it up.")
        parsed = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"It is not TOML in UTF-8: {error}.") from None
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [parsed]
    for _ in range(MOST_DEPTH + 1):
        if any(isinstance(each, str) and "\0" in each for each in level):
            raise InputError("Text may not hold a NUL character.")
        inner = (
            [*each, *each.values()] if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        level = [item for items in inner for item in items]
    if level:
        raise too_deep
    return parsed


def _built(kind: type[Part], given: Mapping[str, Any]) -> Part:
    declared = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    for key in given:
        if key not in declared:
            raise unknown_name("setting", key, declared)
    for name, each in declared.items():
        if name not in given and each.default is MISSING and each.default_factory is MISSING:
            raise InputError(f"{name} is missing.")
    check_parameters(kind, given)
    return kind(**given)


def _check_limits(top: _Top) -> None:
    if not _NAME.fullmatch(top.name) or top.name == MAIN:
        raise InputError(f"name must be up to 50 small letters, digits, - and _, and not {MAIN!r}.")
    if not 0 <= top.seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1:,}.")
    if top.data is None:
        if top.reactions is None or top.steps or top.outputs or top.save_data:
            raise InputError("data is missing. Only a study of [reactions] alone needs none.")
    elif not top.steps:
        raise InputError("steps is missing.")
    elif len(top.steps) > MOST_STEPS or len(top.outputs) > MOST_OUTPUTS:
        raise InputError(f"A study has 1 to {MOST_STEPS} steps, and {MOST_OUTPUTS} outputs at most.")


def _check_output(output: Output, earlier: list[Output], is_from_file: bool) -> None:
    if any(each.title == output.title for each in earlier):
        raise InputError(f"An earlier output is named {output.title!r} too.")
    if is_from_file and (output.cohorts or output.observations):
        raise InputError(
            "Cohorts and observations need data from a store, whose rows are persons of the CDM."
        )
