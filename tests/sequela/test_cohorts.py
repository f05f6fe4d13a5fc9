import pytest

import sequela as sq
from omop_adapter.installation import writing
from tests.sequela.comparison import assert_same, snapshot
from tests.support import query

pytestmark = pytest.mark.slow

EVERY_SIXTH_PERSON = """
    SELECT 5 AS cohort_definition_id, person_id AS subject_id,
        observation_period_start_date AS cohort_start_date, observation_period_end_date AS cohort_end_date
    FROM cdm.observation_period WHERE person_id % 6 = 0
"""


def test_a_run_on_a_cohort_is_kept_beside_the_main_one(demo_copy, tmp_path):
    with writing(demo_copy._db) as db:
        db.insert("cdm.cohort", query(EVERY_SIXTH_PERSON))
    main = ("adr_signal", "feature", "cdm.observation")
    before = snapshot(demo_copy, main)

    summary = demo_copy.run(cohort=5, out=tmp_path, baselines=False)

    assert summary.name == "cohort-5"
    for table in ("adr_case", "visit_feature"):
        assert set(demo_copy.table(table, "cohort-5")["person_id"] % 6) == {0}
    assert_same(before, snapshot(demo_copy, main))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohort": 9}, "no rows with cohort_definition_id 9"),
        ({"cohort": 5, "name": "main"}, "never replace the main"),
        ({"cohort": "absent.json"}, "absent.json: a cohort is"),
        ({"cohort": 5, "cohort_table": "atlas.cohort"}, "no readable table atlas.cohort"),
        ({"cohort_table": "results.cohort"}, "needs a cohort_definition_id"),
    ],
)
def test_slips_are_named(demo_copy, settings, message):
    with pytest.raises(sq.InputError, match=message):
        demo_copy.adr(**settings)
