"""Commands that are killed, interrupted, cut off or out of disk. SEQUELA_TEST_ROUNDS=20 tries more."""

import os
import random
import shutil
from pathlib import Path

import pytest

import sequela as sq
from tests.reliability import states
from tests.reliability.commands import MISHAPS, Command, Mishap
from tests.sequela.comparison import assert_same

ROUNDS = int(os.environ.get("SEQUELA_TEST_ROUNDS", 1))
SETUPS = [("duckdb", "ours"), ("postgres", "site"), ("postgres", "site, written to")]
MORE_SETUPS = [("postgres", "ours"), ("duckdb", "site"), ("duckdb", "site, written to")]

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("round_number", range(ROUNDS))]


@pytest.fixture
def mishaps(request, undisturbed):
    """Draws one mishap in each equal part of a command's statements, from `start` on."""
    chance = random.Random(request.node.name)

    def draw(command, target, count, start=0.0):
        kinds = [kind for kind in MISHAPS if kind != "lost connection" or "://" in target]
        others = chance.sample(kinds[1:], min(count - 1, len(kinds) - 1))
        for part, kind in enumerate(chance.sample(["kill", *others], count)):
            share = start + (1 - start) * (part + chance.random()) / count
            yield Mishap(kind, 1 + int(share * undisturbed.statements[command]), chance.uniform(0, 0.02))

    return draw


def assert_nothing_left_over(folder, target):
    assert {path.name for path in folder.rglob("*")} <= {"sequela-out", "report.html", "test.duckdb"}
    if "://" not in target:
        assert not list(Path(target).parent.glob("test.duckdb.*"))


@pytest.mark.parametrize(("engine", "cdm"), SETUPS + MORE_SETUPS if ROUNDS > 1 else SETUPS)
def test_readers_see_the_earlier_run_or_the_new_one(
    after_a_run, hospital, undisturbed, mishaps, tmp_path, engine, cdm, round_number
):
    target = after_a_run(engine)
    arguments = ["run", "--leaflets", hospital.leaflets]
    arguments += {"ours": [hospital.cdm], "site": [], "site, written to": ["--write-schema", "cdm"]}[cdm]
    if cdm == "site":
        sq.connect(target).retract()
    if cdm != "ours":
        states.execute(target, "UPDATE results.installation SET owns_cdm = FALSE")
    earlier, report = states.published(target), tmp_path / "sequela-out" / "report.html"
    assert not states.is_same(earlier, undisturbed.published)

    for mishap in mishaps("run", target, 2):
        Command(arguments, target, tmp_path, mishap).finish()
        found = states.published(target)
        assert states.is_same(earlier, found) or states.is_same(undisturbed.published, found), mishap
        assert not report.exists() or report.read_text().rstrip().endswith("</html>"), mishap
        if cdm == "site":
            assert_same(undisturbed.loaded, states.loaded(target))

    Command(arguments, target, tmp_path).succeed()
    assert_same(undisturbed.published, states.published(target))
    assert_nothing_left_over(tmp_path, target)
    if cdm != "site":
        sq.connect(target).retract()
    assert_same(undisturbed.loaded, states.loaded(target))


def test_a_first_load_keeps_all_or_nothing(
    hospital, undisturbed, mishaps, target, tmp_path_factory, round_number
):
    folder = tmp_path_factory.mktemp("load")
    # Parquet files in an archive are read from temporary copies.
    archive = shutil.make_archive(tmp_path_factory.mktemp("input") / "cdm", "zip", hospital.cdm)
    for mishap in mishaps("load", target, 3, start=0.3):
        Command(["load", archive], target, folder, mishap).finish()
        try:
            assert_same(undisturbed.loaded, states.loaded(target))
        except sq.InputError as error:
            assert "no database" in str(error) or "has no results" in str(error), mishap

    Command(["load", archive], target, folder).succeed()
    assert_same(undisturbed.loaded, states.loaded(target))
    assert_nothing_left_over(folder, target)


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_retract_removes_all_or_nothing(after_a_run, undisturbed, mishaps, tmp_path, engine, round_number):
    target = after_a_run(engine)
    earlier = states.loaded(target)
    for mishap in mishaps("retract", target, 4):
        Command(["retract"], target, tmp_path, mishap).finish()
        found = states.loaded(target)
        assert states.is_same(earlier, found) or states.is_same(undisturbed.loaded, found), mishap

    Command(["retract"], target, tmp_path).succeed()
    assert_same(undisturbed.loaded, states.loaded(target))
    assert_nothing_left_over(tmp_path, target)
