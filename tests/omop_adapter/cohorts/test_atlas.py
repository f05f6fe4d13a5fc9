import json

import pytest

import sequela as sq
from omop_adapter.cohorts import Cohort, select_cohort
from omop_adapter.errors import InputError
from omop_adapter.installation import writing
from omop_adapter.standard_concepts import WRITE_BACK_MARKER
from tests.support import add_rows, day, rows_of

pytestmark = pytest.mark.slow

DRUG, PRODUCT, FINDING = 10, 11, 20


def definition(folder, criterion="DrugExposure", concept=DRUG, **more):
    """The first record of a concept or its descendants, after 30 days of observation, for 7 days."""
    content = {
        "ConceptSets": [
            {
                "id": 0,
                "name": "chosen",
                "expression": {"items": [{"concept": {"CONCEPT_ID": concept}, "includeDescendants": True}]},
            }
        ],
        "PrimaryCriteria": {
            "CriteriaList": [{criterion: {"CodesetId": 0, **more}}],
            "ObservationWindow": {"PriorDays": 30, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": "First"},
        },
        "EndStrategy": {"DateOffset": {"DateField": "StartDate", "Offset": 7}},
        "CollapseSettings": {"CollapseType": "ERA", "EraPad": 0},
    }
    path = folder / "definition.json"
    path.write_text(json.dumps(content))
    return path


@pytest.fixture
def site(db):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1950), (2, 2000), (3, 1950))
    add_rows(
        db,
        "cdm.observation_period",
        "person_id observation_period_start_date observation_period_end_date",
        *((person, day(0), day(104)) for person in (1, 2, 3)),
    )
    add_rows(db, "cdm.concept", "concept_id", (DRUG,), (PRODUCT,), (FINDING,))
    add_rows(db, "cdm.concept_ancestor", "ancestor_concept_id descendant_concept_id", (DRUG, PRODUCT))
    add_rows(
        db,
        "cdm.drug_exposure",
        "drug_exposure_id person_id drug_concept_id drug_exposure_start_date stop_reason",
        (1, 1, PRODUCT, day(30), "didn't help"),
        (2, 1, DRUG, day(60), None),
        (3, 2, DRUG, day(100), None),
        (4, 3, DRUG, day(29), None),
    )
    return db


def entries(db, path):
    select_cohort(db, Cohort.of(path))
    return rows_of(db, "work.cohort")


def test_descendants_washout_and_the_end_of_observation(site, tmp_path):
    assert entries(site, definition(tmp_path)) == [(1, day(30), day(37)), (2, day(100), day(104))]


@pytest.mark.parametrize(
    "limit",
    [
        {"Age": {"Value": 65, "Op": "gte"}},
        {"OccurrenceStartDate": {"Value": "2020-03-01", "Op": "lt"}},
        {"StopReason": {"Text": "didn't", "Op": "startsWith"}},
    ],
)
def test_limits_on_a_record(site, tmp_path, limit):
    assert entries(site, definition(tmp_path, **limit)) == [(1, day(30), day(37))]


def test_a_definition_wrapped_by_webapi_and_saved_with_a_byte_order_mark(site, tmp_path):
    path = definition(tmp_path)
    path.write_text(json.dumps({"id": 4, "expression": path.read_text()}), encoding="utf-8-sig")
    assert len(entries(site, path)) == 2


def test_written_back_rows_choose_nobody(site, tmp_path):
    add_rows(
        site,
        "cdm.observation",
        "observation_id person_id observation_concept_id observation_date observation_source_value",
        (1, 1, FINDING, day(40), None),
        (-1, 2, FINDING, day(40), WRITE_BACK_MARKER),
    )
    assert entries(site, definition(tmp_path, "Observation", FINDING)) == [(1, day(40), day(47))]


def test_without_the_sites_eras_ours_are_used(site, tmp_path):
    path = definition(tmp_path, "DrugEra")
    with pytest.raises(InputError, match=r"needs DRUG_ERA.*sequela store"):
        entries(site, path)
    columns = "run_id person_id drug_concept_id drug_era_start_date drug_era_end_date"
    add_rows(site, "results.all_drug_era", columns, (1, 3, DRUG, day(50), day(55)))
    add_rows(site, "results.publication", "name step run_id", ("main", "store", 1))
    assert entries(site, path) == [(3, day(50), day(57))]


def test_a_missing_vocabulary_is_named(duck, tmp_path):
    with pytest.raises(InputError, match="need CONCEPT and CONCEPT_ANCESTOR"):
        entries(duck, definition(tmp_path))


def test_a_setting_that_circe_would_ignore_is_refused(duck, tmp_path):
    with pytest.raises(InputError, match="uses minimumdose"):
        entries(duck, definition(tmp_path, MinimumDose={"Value": 5, "Op": "gt"}))


@pytest.mark.parametrize("content", ["", "[1]", "{}", '{"PrimaryCriteria": 3}', "[" * 100_000])
def test_other_files_are_refused_by_name(duck, tmp_path, content):
    (tmp_path / "wrong.json").write_text(content)
    with pytest.raises(InputError, match=r"wrong\.json.*not a cohort definition"):
        entries(duck, tmp_path / "wrong.json")


def test_the_phenotype_library_on_gibleed(target, shared_data):
    """The counts are those of ohdsi-circepy's Ibis executor, which shares no SQL with its compiler."""
    site = sq.connect(target)
    site.load(shared_data / "omop-gibleed")
    found = {}
    for path in (shared_data / "cohorts-phenotype-library").glob("*.json"):
        with writing(site._db) as db:
            try:
                found[path.stem] = len(entries(db, path))
            except InputError as error:
                assert "Nobody meets" in str(error)
    assert found == {"77": 391, "405": 137, "23": 1037}
