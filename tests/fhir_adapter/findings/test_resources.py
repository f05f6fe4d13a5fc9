from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from fhir.resources.R4B import get_fhir_model_class

from fhir_adapter.findings.conformance import NotConforming, conforming
from fhir_adapter.findings.identity import finding_id
from fhir_adapter.findings.reading import Finding
from fhir_adapter.findings.resources import resources_of

NOW = datetime(2024, 5, 1, tzinfo=UTC)
FINDING = Finding(
    finding_id=finding_id(1, 2),
    person_id=7,
    patient_id="ada",
    source_name=None,
    variant=0,
    traits=None,
    drug_name="lisinopril",
    rxnorm_code="29046",
    exposure="MedicationRequest/order",
    reaction_name="Cough",
    snomed_code="49727002",
    evidence="Condition/cough",
    event_date=date(2024, 3, 20),
    precision="day",
    belief=0.57,
    probability=0.87,
    plausibility=0.93,
    explanation="Cough began on day 5.",
)


def built(**changes):
    return {each["resourceType"]: each for each in resources_of(replace(FINDING, **changes), NOW)}


def test_probabilities_are_percentages():
    point, interval = built()["RiskAssessment"]["prediction"]
    assert point["probabilityDecimal"] == 87
    assert [interval["probabilityRange"][end]["value"] for end in ("low", "high")] == [57, 93]


@pytest.mark.parametrize(
    ("exposure", "suspect"),
    [
        ("MedicationRequest/a", "#drug"),
        ("MedicationDispense/a", "#drug"),
        (None, "#drug"),
        ("MedicationAdministration/a", "MedicationAdministration/a"),
        ("Immunization/a", "Immunization/a"),
    ],
)
def test_an_adverse_event_suspects_only_what_r4_allows(exposure, suspect):
    resources = built(exposure=exposure)
    assert resources["AdverseEvent"]["suspectEntity"][0]["instance"]["reference"] == suspect
    assert resources["DetectedIssue"]["implicated"][0].get("reference") == exposure


@pytest.mark.parametrize(
    ("precision", "text"), [("day", "2024-03-20"), ("month", "2024-03"), ("year", "2024"), ("stay", None)]
)
def test_a_date_claims_no_more_than_is_known(precision, text):
    assert built(precision=precision)["AdverseEvent"].get("date") == text


@pytest.mark.parametrize("patient_id", [None, "not an id"])
def test_a_patient_without_a_fhir_id_is_named_by_person_id(patient_id):
    assert built(patient_id=patient_id)["DetectedIssue"]["patient"]["identifier"]["value"] == "7"


def test_odd_names_and_codes_still_give_valid_resources():
    event = built(drug_name='<b>"é"\n', snomed_code=" 49  72 ", evidence="Observation/o")["AdverseEvent"]
    assert "resultingCondition" not in event
    assert event["event"] == {"text": "Cough"}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("DetectedIssue", {"status": "active"}),
        ("DetectedIssue", {"patient": {"reference": "Group/a"}}),
        ("DetectedIssue", {"implicated": []}),
        ("RiskAssessment", {"prediction": [{"probabilityDecimal": 250}]}),
        (
            "RiskAssessment",
            {"prediction": [{"probabilityRange": {"low": {"value": 0.2}, "high": {"value": 1}}}]},
        ),
        ("AdverseEvent", {"actuality": "probable"}),
        ("AdverseEvent", {"suspectEntity": [{"instance": {"reference": "MedicationRequest/a"}}]}),
        ("AdverseEvent", {"suspectEntity": [{"instance": {"reference": "#missing"}}]}),
        ("Provenance", {"entity": [{"role": "cause", "what": {"display": "a"}}]}),
    ],
)
def test_what_the_model_lets_through_is_caught(name, change):
    broken = built()[name] | change
    get_fhir_model_class(name).model_validate(broken)
    with pytest.raises(NotConforming, match=f"{name}.{next(iter(change))}"):
        conforming(broken)


def test_what_the_model_refuses_is_named_without_its_value():
    with pytest.raises(NotConforming, match=r"^Provenance.recorded is not valid in FHIR R4.$"):
        conforming(built()["Provenance"] | {"recorded": "Ada"})


def test_an_element_that_passed_in_one_resource_is_judged_again_where_it_means_otherwise():
    event = built()["AdverseEvent"]
    without_the_drug = {name: value for name, value in event.items() if name != "contained"}
    with pytest.raises(NotConforming, match=r"AdverseEvent\.suspectEntity\.instance"):
        conforming(without_the_drug)


@pytest.mark.parametrize("code", [{"coding": [{"code": "a  b"}]}, {"coding": [{"kode": "a"}]}, {"text": {}}])
def test_the_model_refuses_a_fault_at_any_depth(code):
    event = built()["AdverseEvent"]
    with pytest.raises(NotConforming, match=r"AdverseEvent\.contained\.code\."):
        conforming(event | {"contained": [event["contained"][0] | {"code": code}]})
