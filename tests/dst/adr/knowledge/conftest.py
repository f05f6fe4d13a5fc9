import pytest

from dst.adr.candidates import CandidateSettings, build_candidates
from omop_adapter.events import build_events
from tests.support import add_rows, day


@pytest.fixture
def saved(tmp_path):
    def save(text, name="pairs.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def hospital():
    """One patient on celecoxib (as a product) and diclofenac, with a gastrointestinal bleed and nausea."""

    def build(db):
        add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1950))
        add_rows(
            db,
            "cdm.concept",
            "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code",
            (1118084, "celecoxib", "Drug", "RxNorm", "Ingredient", "S", "140587"),
            (1118088, "celecoxib 200 MG Oral Capsule", "Drug", "RxNorm", "Branded Drug", "S", "213469"),
            (1124300, "Diclofenac", "Drug", "RxNorm", "Ingredient", "S", "3355"),
            (
                192671,
                "Gastrointestinal hemorrhage",
                "Condition",
                "SNOMED",
                "Clinical Finding",
                "S",
                "74474003",
            ),
            (31967, "Nausea", "Condition", "SNOMED", "Clinical Finding", "S", "422587007"),
        )
        drugs = "drug_exposure_id person_id drug_concept_id drug_exposure_start_date"
        add_rows(db, "cdm.drug_exposure", drugs, (1, 1, 1118088, day(0)), (2, 1, 1124300, day(0)))
        conditions = "condition_occurrence_id person_id condition_concept_id condition_start_date"
        add_rows(db, "cdm.condition_occurrence", conditions, (1, 1, 192671, day(9)), (2, 1, 31967, day(5)))
        build_events(db)
        build_candidates(db, CandidateSettings())
        return db

    return build
