import random

import pytest

from omop_adapter.database import Database
from omop_adapter.installation import install
from tests.omop_adapter.store.hospitals import GOUT, add_history, built, untidy_hospital
from tests.omop_adapter.store.reference import expected_cells, stored_cells
from tests.support import day, rows_of

# Settings, the windows they stand for, and whether a row sees only its own visit.
SHAPES = [
    ({"per": "visit"}, [(None, None)], True),
    ({"per": "person"}, [(None, None)], False),
    ({"per": "visit", "lookback_days": (7, 30)}, [(-30, 0), (-7, 0)], False),
    ({"per": "visit", "bin_days": 2, "bins": 3}, [(0, 1), (2, 3), (4, 5)], True),
    (
        {"per": "person", "lookback_days": 70, "bin_days": 30, "gap_days": 1},
        [(-70, -61), (-60, -31), (-30, -1)],
        False,
    ),
]


@pytest.mark.slow
def test_sql_gives_the_cells_of_the_slow_reference(db):
    untidy_hospital(seed=1, persons=12).load(db)
    for settings, windows, by_visit in SHAPES:
        per = settings["per"]
        stored = stored_cells(db, built(db, **settings), per)
        stored = {key: value for key, value in stored.items() if key[2] not in ("demographic", "outcome")}
        stored = {key: value for key, value in stored.items() if key[5] != "visit_type"}
        expected = expected_cells(db, per, windows, by_visit)
        assert len(expected) > 100
        assert stored == pytest.approx(expected, abs=1e-6), settings


@pytest.mark.slow
def test_engine_and_order_of_input_change_nothing(db):
    def tables(database, shuffle):
        untidy_hospital(seed=2).load(database, shuffle)
        built(database)
        built(database, per="person")
        names = ("store", "store_row", "feature", "visit_feature", "person_feature")
        return [rows_of(database, f"results.all_{name}") for name in names]

    other = Database(":memory:")
    with other.transaction():
        install(other, create_cdm=True)
        assert tables(db, shuffle=1) == tables(other, shuffle=2)


def with_another_future(hospital, persons, index, rng):
    """Change all that was not yet known on the index day, including how a stay under way then went on."""
    rows, today = hospital.rows, day(index)
    new_end = {
        row[0]: day(index + rng.randint(1, 40)) for row in rows["cdm.visit_occurrence"] if row[4] > today
    }
    rows["cdm.visit_occurrence"] = [
        (*row[:4], new_end.get(row[0], row[4])) for row in rows["cdm.visit_occurrence"] if row[3] <= today
    ]
    # A diagnosis coded for a whole stay is not known until discharge.
    rows["cdm.condition_occurrence"] = [
        row for row in rows["cdm.condition_occurrence"] if row[3] <= today and not (row[4] and row[4] > today)
    ]
    for visit, person, _, start, end in rows["cdm.visit_occurrence"]:
        if visit in new_end:
            hospital.condition(person, GOUT, (start - day(0)).days, (end - day(0)).days, visit)
    rows["cdm.drug_exposure"] = [
        (*row[:4], day(index + rng.randint(1, 40)) if row[4] > today else row[4], row[5])
        for row in rows["cdm.drug_exposure"]
        if row[3] <= today
    ]
    rows["cdm.measurement"] = [row for row in rows["cdm.measurement"] if row[3] <= today]
    rows["cdm.death"] = [row for row in rows["cdm.death"] if row[1] <= today]
    alive = set(persons) - {row[0] for row in rows["cdm.death"]}
    for person in sorted(alive):
        add_history(hospital, rng, person, index + 1, index + 30)
        hospital.condition(person, GOUT, index - 1, precision="month")
        if rng.random() < 0.5:
            hospital.death(person, index + rng.randint(1, 5))
    return hospital


@pytest.mark.slow
def test_a_look_back_cannot_see_past_the_index_date(db):
    # Each engine gets a hospital and a future of its own.
    seed = len(db.dialect)
    rng = random.Random(seed)
    index = rng.randint(40, 55)
    hospital = untidy_hospital(seed, persons=25)
    persons = [row[0] for row in hospital.rows["cdm.person"]]
    index_visits = {next(hospital.ids): person for person in persons}
    for visit, person in index_visits.items():
        hospital.visit(visit, person, index, index + 3)
    cohort = {"persons": persons, "index_dates": [day(index)] * len(persons)}

    def seen():
        by_visit = stored_cells(db, built(db, per="visit", lookback_days=30, bin_days=10), "visit")
        at_index = {key: value for key, value in by_visit.items() if key[1] in index_visits}
        return at_index, stored_cells(db, built(db, **cohort), "person")

    hospital.load(db)
    before, whole_record = seen(), stored_cells(db, built(db, per="person"), "person")
    with_another_future(hospital, persons, index, rng).load(db)
    assert min(map(len, before)) > 200
    assert seen() == before
    assert stored_cells(db, built(db, per="person"), "person") != whole_record
