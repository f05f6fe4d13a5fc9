"""`python -m docs.generate` writes the reference pages that come from the code."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import typer

import sequela as sq
from analytics.pushdown.stored import Stored
from dst.adr.settings import AdrSettings
from omop_adapter.store import StoreSettings
from sequela.cli import app
from sequela.simulator.settings import HospitalSettings

REFERENCE = Path(__file__).parent / "reference"
_NOTICE = "<!-- Written by `python -m docs.generate`. Edit the code that it describes. -->"

_COMMANDS = """# Commands

`sequela COMMAND --help` shows the same. A command exits with 0, or prints one message and exits with 1 (2
for a mistyped option). `SEQUELA_DEBUG=1` adds the traceback. [Runs](runs.md) explains databases, named
results, cohorts and write-back."""

_PYTHON = """# Python API

Users import only `sequela`, by custom as `sq`. Each [command](commands.md) but `unsubscribe` is a method
of `sq.connect(db)` or a function of `sq`, and each option is a keyword: `--risk-days 90` is
`risk_days=90`. Where a command would print a message and exit, Python raises `sq.SequelaError`. The
analytics are on [a page of their own](python-analytics.md)."""

_SETTINGS = """## Settings

These are the keywords that the methods above pass on, with their defaults. [Commands](commands.md) and
the pages on the [store](store.md#settings) and the [simulator](../methods/simulator.md) say what each
means. `baselines` and `matched_baseline` turn the [standard methods](../methods/default-method.md#baselines)
on and off."""

_ANALYTICS = """# Python API: analytics

Every function of `sq.pp`, `sq.tl`, `sq.pl`, `sq.get` and `sq.dt`. [Analytics](analytics.md) and
[models](models.md) show them in use, and give their rules and limits."""


def every_command(group: Any = None, prefix: str = "sequela") -> dict[str, Any]:
    """The commands by their full names, such as "sequela token add"."""
    group = group or typer.main.get_command(app)
    found: dict[str, Any] = {}
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        found |= every_command(command, f"{prefix} {name}") if is_group else {f"{prefix} {name}": command}
    return found


def _commands_page() -> Iterator[str]:
    """Each command with its own options, and then once each panel of options that commands share."""
    commands = every_command()
    yield _COMMANDS
    index = [(_link(name), command.help) for name, command in commands.items()]
    yield _table(("Command", "Does"), index)
    shared: dict[str, dict[str, tuple[Any, list[str]]]] = {}
    for name, command in commands.items():
        own = []
        panels: dict[str, None] = {}
        for each in command.params:
            if panel := each.rich_help_panel:
                panels[panel] = None
                shared.setdefault(panel, {}).setdefault(each.name, (each, []))[1].append(name.split()[1])
            else:
                own.append(_option_row(each))
        yield f"## {name}"
        yield command.help + (f" Shared options: {', '.join(map(_link, panels))}." if panels else "")
        if own:
            yield _table(("Option", "Default", "Means"), own)
    yield "## Shared options"
    for panel, options in shared.items():
        takers = {name for _, names in options.values() for name in names}
        rows = [
            (*_option_row(each), "" if set(names) == takers else ", ".join(names))
            for each, names in options.values()
        ]
        yield f"### {panel}"
        yield _table(("Option", "Default", "Means", "Only for"), rows)


def _option_row(option: Any) -> tuple[str, str, str]:
    if option.param_type_name == "argument":
        usage = option.name.upper() + ("..." if option.nargs != 1 else "")
    else:
        usage = f"{' / '.join([*option.opts, *option.secondary_opts])} {option.metavar}".strip()
    default = option.show_default if isinstance(option.show_default, str) else option.default
    default = ",".join(default) if isinstance(default, list) else default
    shown = "" if default is None or default is False else "on" if default is True else f"`{default}`"
    variable = f" `{option.envvar}` sets it too." if option.envvar else ""
    return f"`{usage}`", "required" if option.required else shown, option.help + variable


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def _table(headings: tuple[str, ...], rows: list[Any]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    head, *body = ([cell.replace("|", r"\|") for cell in line] for line in zip(*columns, strict=True))
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body))


def _python_page() -> Iterator[str]:
    yield _PYTHON
    yield "## Functions and errors"
    for name in sq.__all__:
        if not isinstance(member := getattr(sq, name), ModuleType) and member is not sq.Connection:
            yield from _described(f"sq.{name}", member)
    for heading, name, kind in (
        ("A connection", "hospital", sq.Connection),
        ("A stored matrix", "stored", Stored),
    ):
        yield f"## {heading}"
        yield inspect.getdoc(kind) or ""
        yield from _members(name, kind)
    yield _SETTINGS
    takers = {"`run`, `adr`, `evaluate`": AdrSettings, "`store`, `build_store`": StoreSettings}
    takers["`sq.simulate`"] = HospitalSettings
    yield _table(("For", "Keywords"), [(name, f"`{_parameters(kind)}`") for name, kind in takers.items()])
    yield from _namespace("dst")


def _analytics_page() -> Iterator[str]:
    yield _ANALYTICS
    for name in ("pp", "tl", "pl", "get", "dt"):
        yield from _namespace(name)


def _namespace(name: str) -> Iterator[str]:
    module = getattr(sq, name)
    yield f"## sq.{name}"
    for member in sorted(module.__all__, key=str.lower):
        yield from _described(f"sq.{name}.{member}", getattr(module, member))


def _described(name: str, thing: Any) -> Iterator[str]:
    is_class = inspect.isclass(thing)
    has_own_call = "__init__" in vars(thing) if is_class else callable(thing)
    heading = f"**`{name}`**" + (f" `({_parameters(thing)})`" if has_own_call else "")
    yield "\n\n".join(filter(None, [heading, inspect.cleandoc(thing.__doc__ or "")]))
    if is_class:
        yield from _members(name.rpartition(".")[2], thing)


def _members(prefix: str, kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        if not name.startswith("_") and (
            inspect.isfunction(member) or isinstance(member, classmethod | property)
        ):
            yield from _described(f"{prefix}.{name}", getattr(kind, name))


def _parameters(function: Callable[..., Any]) -> str:
    """Names and defaults, without `self` and the annotations."""
    plain = [
        each.replace(
            annotation=each.empty,
            default=str(each.default) if isinstance(each.default, Path) else each.default,
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(plain))[1:-1]


def pages() -> dict[Path, str]:
    parts = {"commands": _commands_page(), "python": _python_page(), "python-analytics": _analytics_page()}
    texts = {name: "\n\n".join([_NOTICE, *filter(None, own)]) + "\n" for name, own in parts.items()}
    texts["dictionary"] = sq.data_dictionary()
    return {REFERENCE / f"{name}.md": text for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
