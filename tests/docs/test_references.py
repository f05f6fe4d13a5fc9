"""What the pages name exists: links, commands, options, functions and settings."""

import ast
import inspect
import re
import shlex
from dataclasses import fields
from functools import reduce
from urllib.parse import urlsplit

import pytest
import sqlglot

import sequela as sq
from docs import generate
from fhir_adapter.client.settings import FhirServerSettings
from omop_adapter.store import StoreSettings
from sequela.server.cds_hooks.settings import CdsHooksSettings
from sequela.server.live.settings import LiveSettings
from sequela.server.settings import Limits, ServerSettings, read_settings
from sequela.studies.definition import read_study
from tests.docs.pages import PAGES, ROOT, anchors, blocks, code_spans, links, name_of

COMMANDS = generate.every_command()
every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@pytest.mark.slow
def test_the_generated_pages_are_current():
    stale = [path.name for path, text in generate.pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run: python -m docs.generate"


@every_page
def test_links_lead_somewhere(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = page.parent / link.path if link.path else page
            assert target.exists(), link.path
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_readme_links_to_every_page():
    linked = {ROOT / urlsplit(link).path for link in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_pages_that_the_source_names_exist():
    files = (file for kind in ("py", "sql", "yaml") for file in ROOT.glob(f"[a-z]*/**/*.{kind}"))
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@every_page
def test_commands_in_examples_parse(page):
    for block in blocks(page):
        for line in re.findall(
            r"^sequela .*?(?= [>&]|$)", block.code * (block.language == "sh"), re.MULTILINE
        ):
            words = shlex.split(line, comments=True)
            length = 3 if words[1] == "token" else 2
            COMMANDS[" ".join(words[:length])].make_context("sequela", words[length:])


@every_page
def test_commands_and_options_in_the_text_exist(page):
    for span in code_spans(page):
        commands = [each for name, each in COMMANDS.items() if f"{span} ".startswith(f"{name} ")]
        if span.startswith("--") and not span.startswith(("--only", "--scale", "--csv")):
            commands = list(COMMANDS.values())
        assert commands or not re.match("sequela (?!token$)[a-z]", span), span
        known = {
            name
            for each in commands
            for option in each.params
            for name in option.opts + option.secondary_opts
        }
        assert not commands or set(re.findall(r"--[a-z-]+", span)) <= known or page.name == "CHANGELOG.md", (
            span
        )


def _resolved(dotted):
    return reduce(getattr, dotted.split(".")[1:], sq)


@pytest.mark.slow
@every_page
def test_functions_in_the_text_exist(page):
    for span in code_spans(page):
        if name := re.match(r"sq(\.\w+)+|(pp|tl|pl)\.\w+", span):
            is_absent = page.name in ("from-ehrapy.md", "CHANGELOG.md")
            assert is_absent or _resolved(f"sq.{name[0].removeprefix('sq.')}") is not None


@pytest.mark.slow
@every_page
def test_examples_that_cannot_run_are_at_least_well_formed(page, tmp_path):
    for block in (each for each in blocks(page) if not each.runs):
        if block.language == "python":
            _check_calls(block.code)
        elif block.language == "sql":
            _check_tables(block.code)
        elif block.language == "toml":
            (file := tmp_path / "example.toml").write_text(block.code)
            for name in re.findall(r'"([\w-]+\.(?:csv|json))"', block.code):
                (tmp_path / name).write_text("{}")
            (read_study if block.code.startswith("name =") else read_settings)(file)


def _check_calls(code):
    for call in ast.walk(ast.parse(code)):
        if isinstance(call, ast.Call) and re.fullmatch(r"sq(\.\w+)+", name := ast.unparse(call.func)):
            inspect.signature(_resolved(name)).bind(*call.args, **{each.arg: None for each in call.keywords})


def _check_tables(code):
    """The query's columns are in the dictionary's entries for its tables."""
    query = sqlglot.parse_one(code, "duckdb")
    entries = dict(re.findall(r"^## (\w+)$([^#]+)", sq.data_dictionary(), re.MULTILINE))
    described = "".join(entries[table.name] for table in query.find_all(sqlglot.exp.Table))
    assert {column.name for column in query.find_all(sqlglot.exp.Column)} <= set(
        re.findall(r"\w+", described)
    )


@pytest.mark.parametrize(
    ("settings", "page"),
    [
        (ServerSettings, "server"),
        (Limits, "server"),
        (LiveSettings, "live"),
        (FhirServerSettings, "fhir-exchange"),
        (CdsHooksSettings, "fhir-exchange"),
        (StoreSettings, "store"),
    ],
)
def test_every_setting_is_described_with_its_default(settings, page):
    rows = re.findall(r"^\|.*", (ROOT / f"docs/reference/{page}.md").read_text("utf-8"), re.MULTILINE)
    for field in fields(settings):
        own = "".join(row for row in rows if re.search(rf"`\[?{field.name}\]?`", row))
        assert own, field.name
        if type(field.default) in (int, float) and settings is not StoreSettings:
            assert f"{field.default:g}" in re.findall(r"\d[\d.]*\d|\d", own.replace(",", "")), field.name
