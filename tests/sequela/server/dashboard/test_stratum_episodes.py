import pytest

from omop_adapter.database import Name
from sequela.server.dashboard.summaries import stratum_reactions
from tests.scored_cases import CASE, RUN, add_results

PERSONS = 2000


@pytest.fixture
def stratified(db):
    """Each person has one visit and one episode. Those with an odd id are in stratum 1."""
    keys = [{"person_id": each, "visit_occurrence_id": each} for each in range(PERSONS)]
    add_results(db, "adr_episode", [CASE | each | {"episode_id": each["person_id"]} for each in keys])
    add_results(db, "stratum_member", [each | {"stratum_id": each["person_id"] % 2} for each in keys])
    published = [{"step": step, "name": "main", "run_id": RUN} for step in ("store", "adr")]
    db.add_rows("results.publication", published)
    return db


@pytest.mark.parametrize(("per", "expected"), [("visit", PERSONS / 2), ("person", PERSONS / 2 + 1)])
def test_a_stratum_has_the_episodes_of_its_own_rows(stratified, per, expected):
    in_another_persons_visit = {"episode_id": PERSONS, "person_id": 1, "visit_occurrence_id": 3}
    add_results(stratified, "adr_episode", [CASE | in_another_persons_visit])
    (rash,) = stratum_reactions(stratified, 1, per)
    assert rash["episodes"] == expected


@pytest.mark.parametrize("target", ["postgres"], indirect=True)
def test_postgresql_foresees_how_many_episodes_a_stratum_has(stratified):
    """If it expects a handful, it loops over all cases for each, and a large hospital's page never comes."""
    for table in ("results.all_adr_episode", "results.all_stratum_member"):
        stratified.analyze(table)
    sql = stratified.sql("dashboard/stratum_episodes", stratum_id=1, row_key=Name("visit_occurrence_id"))
    [([explained],)] = stratified.driver.execute(f"EXPLAIN (FORMAT JSON) {sql}").fetchall()
    assert explained["Plan"]["Plan Rows"] > PERSONS / 10
