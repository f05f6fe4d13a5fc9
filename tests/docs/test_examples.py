"""Runs every page's examples, in order."""

import shutil
from contextlib import chdir
from dataclasses import replace

import psycopg
import pytest

from tests import postgres
from tests.docs.pages import PAGES, blocks, name_of
from tests.docs.reader import DEMO, Reader, assert_printed
from tests.fhir_servers import free_port

pytestmark = pytest.mark.slow

RUNNABLE = [
    page
    for page in PAGES
    if any(block.runs and block.language in ("sh", "python", "sql") for block in blocks(page))
]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `sequela demo` wrote and printed. Many pages start with it, so it is run once."""
    folder = tmp_path_factory.mktemp("demo")
    with chdir(folder), Reader({}) as reader:
        return folder / "sequela-demo", reader.run_shell(DEMO)


@pytest.fixture
def readers_server(postgres_installed):
    """A page names its own roles and databases, which on a shared server could be another test's."""
    with postgres.running_server() as server:
        with psycopg.connect(server.url("postgres")) as connection:
            connection.execute("CREATE ROLE postgres SUPERUSER LOGIN")
        yield server


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_the_examples_do_what_the_page_says(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = [block for block in blocks(page) if block.runs]
    code = "".join(block.code for block in steps)
    ports = {8000: free_port(), 8090: free_port()}
    if ":5432" in code:
        ports[5432] = request.getfixturevalue("readers_server").port
    if "mimic-ii" in code:
        (tmp_path / "mimic-ii").symlink_to(request.getfixturevalue("shared_data") / "tab-mimic2-iac")
    if DEMO in code or "sequela-demo" in code or any(block.language == "sql" for block in steps):
        folder, printed = request.getfixturevalue("demo")
        shutil.copytree(folder, "sequela-demo")
        (tmp_path / "demo.log").write_text(printed)

    with Reader(ports) as reader:
        for block in steps:
            reader.follow(replace(block, code=block.code.replace(DEMO, "cat demo.log\n")))


def test_a_wrong_outcome_or_a_failed_command_is_noticed(tmp_path):
    with pytest.raises(AssertionError):
        assert_printed("... with 0 false signals", "Found 3, with 10 false signals")
    with chdir(tmp_path), Reader({}) as reader, pytest.raises(AssertionError, match="failed"):
        reader.run_shell("false\ntrue\n")
