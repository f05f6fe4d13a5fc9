import pandas as pd
import pytest

from dst.adr.cases.attribution import reattribute_episodes
from dst.adr.settings import AdrSettings
from omop_adapter.database import Database
from omop_adapter.errors import InputError, TooLittleData
from omop_adapter.files.sources import walk
from omop_adapter.installation import install
from omop_adapter.loading import is_omop, load_omop
from omop_adapter.record_counts import LoadLedger
from tests.dst.adr.default.planted import Hospital, score


def test_engines_and_row_order_change_nothing(duck, postgres_server):
    Hospital(400).load(duck)
    first = score(duck)
    db = Database(postgres_server.new_database())
    with db.transaction():
        install(db, create_cdm=True)
        Hospital(400).load(db, shuffle=True)
        second = score(db)
    assert first.flagged
    for table in ("signals", "episodes", "cases", "evidence", "interactions", "model"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), atol=2e-6, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("patients", [2, 20])
def test_a_few_patients_yield_ignorance(duck, patients):
    Hospital(patients).load(duck)
    signals = score(duck).signals
    assert not signals["is_signal"].any()
    assert (signals["plausibility"] - signals["belief"]).median() > 0.9


@pytest.mark.parametrize(
    ("lacking", "message"), [("courses", "no drug exposures"), ("conditions", "reaction")]
)
def test_nothing_to_learn_from(duck, lacking, message):
    hospital = Hospital(20)
    hospital.admissions[:] = float("nan")
    setattr(hospital, lacking, [])
    hospital.load(duck)
    with pytest.raises(TooLittleData, match=message):
        score(duck)
    assert duck.count("results.all_adr_model") == 0


def test_rescoring_needs_a_model(duck):
    with pytest.raises(InputError, match="no stored model"):
        reattribute_episodes(duck, 7)


@pytest.mark.parametrize("setting", [{"method": "best"}, {"risk_days": 0}, {"false_discovery_rate": 1.0}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        AdrSettings(**setting)


def test_the_nsaids_lead_in_gibleed(duck, shared_data):
    load_omop(duck, filter(is_omop, walk(shared_data / "omop-gibleed")), LoadLedger(duck, 1))
    results = score(duck)
    signals = results.signals
    celecoxib, diclofenac, bleeding = 1118084, 1124300, 192671
    for measure in ("probability", "belief"):
        top = signals.nlargest(2, measure)
        assert set(top["drug_concept_id"]) == {celecoxib, diclofenac}
        assert set(top["reaction_concept_id"]) == {bleeding}
    assert top["inseparable_from"].tolist() == ["Osteoarthritis"] * 2
    assert top["cases"].sum() == 479
    assert "withheld" not in set(top["status"])
    # Osteoarthritis could account for the whole excess, so it gets what the drugs are denied.
    assert (top["rate_ratio_lower"] <= 1).all()
    bleeds = results.episodes[results.episodes["reaction_concept_id"] == bleeding]
    assert bleeds["probability_disease"].median() == pytest.approx(1 - top["probability"].max(), abs=0.01)


def test_a_hundred_real_patients_give_no_signal(duck, shared_data):
    load_omop(duck, filter(is_omop, walk(shared_data / "omop-mimic-iv-demo")), LoadLedger(duck, 1))
    signals = score(duck).signals
    assert not signals["is_signal"].any()
    assert (signals["plausibility"] - signals["belief"]).median() > 0.5
