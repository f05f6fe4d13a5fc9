"""One patient in whose records every name and note is markup or a formula."""

from datetime import datetime

import pytest

from omop_adapter.database import Database
from omop_adapter.installation import install
from omop_adapter.notes.reading import read_notes
from tests.scored_cases import CASE, DRUG, REACTION, RUN, SIGNAL, add_results, score
from tests.sequela.server.dashboard.support import MARKUP, NOTE
from tests.support import add_rows, day

NAMES = {"drug_name": f"=1+1 {MARKUP}", "reaction_name": MARKUP}
SUPPORT = {"belief": 0.6, "probability": 0.8, "plausibility": 0.9, "conflict": 0.0, "cases": 1}
PARTS = dict.fromkeys(["credibility", "causal_strength", "correlation", "effect_size", "temporal"], 0.5)


@pytest.fixture
def marked_up(target):
    """Its --db, on each engine in turn."""
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)
        _add_records(db)
        read_notes(db)
        score(db, [CASE | NAMES | PARTS], [SIGNAL | NAMES | SUPPORT | {"reason": MARKUP}])
        _add_models(db)
        published = ("main", "adr", RUN), ("paper", "adr", RUN), ("main", "evaluation", RUN)
        add_rows(db, "results.publication", "name step run_id", *published)
        add_rows(db, "results.run", "run_id started_at", (RUN, datetime(2020, 2, 1)))
    return target


def _add_records(db):
    add_rows(
        db, "cdm.person", "person_id year_of_birth person_source_value", (1, 1970, MARKUP), (2, None, None)
    )
    add_rows(
        db,
        "cdm.drug_exposure",
        "drug_exposure_id person_id drug_source_value drug_exposure_start_date days_supply",
        (70, 1, MARKUP, day(0), 10),
    )
    result = "measurement_date value_as_number unit_source_value"
    add_rows(
        db,
        "cdm.measurement",
        f"measurement_id person_id measurement_source_value {result}",
        *(
            (number, 1, MARKUP, day(1), value, MARKUP)
            for number, value in enumerate([100, 150, float("nan")])
        ),
    )
    add_rows(db, "cdm.note", "note_id person_id note_date note_title note_text", (1, 1, day(3), MARKUP, NOTE))


def _add_models(db):
    pair = {"drug_concept_id": DRUG, "reaction_concept_id": REACTION} | NAMES
    masses = {
        "source": f"expert: {MARKUP}",
        "group": "records",
        "m_causes": 0.6,
        "m_not": 0.1,
        "m_unknown": 0.3,
    }
    add_results(db, "adr_evidence", [pair | masses])
    arc = {
        "parent_concept_id": DRUG,
        "parent_name": MARKUP,
        "parent_kind": "drug",
        "slot": 2,
        "strength": 0.9,
    }
    add_results(db, "adr_arc", [pair | arc | {"in_network": True, "converged": True, "joint_records": 30}])
    cells = {"pattern": 0, "records": 400, "cases": 20}, {"pattern": 4, "records": 40, "cases": 30}
    add_results(db, "adr_network_cell", [pair | cell for cell in cells])
    feature = {"feature": f"takes {MARKUP}", "feature_value": 1, "mean_absolute_shap": 0.2, "shap": 0.2}
    add_results(db, "adr_shap", [feature, pair | feature])
    add_results(db, "adr_case_shap", [CASE | feature | {"base_value": 0.5, "forest_probability": 0.7}])
    scores = dict.fromkeys(["accuracy", "accuracy_se", "precision", "recall", "f1"], 0.25)
    add_results(db, "ablation_score", [scores | {"model": "base", "episodes": 8}])
    add_results(
        db, "ablation_confusion", [{"model": "base", "actual": MARKUP, "predicted": MARKUP, "episodes": 8}]
    )
    tenth = {"model": "base", "tenth": 2, "predictions": 50, "predicted": 0.25, "observed": 0.3}
    add_results(db, "ablation_calibration", [tenth])
