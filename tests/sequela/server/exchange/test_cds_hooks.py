import json
import time
import uuid
from datetime import date, timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import sequela as sq
from sequela.server.cds_hooks.cards import CardWriter
from tests.fhir_servers import patient, prescription

pytestmark = pytest.mark.slow

URL = "https://sequela.example"
ISSUER = "https://ehr.example"


def call(client, patient_id, *orders, **more):
    hook = "order-sign" if orders else "patient-view"
    context = {"patientId": patient_id, "userId": "Practitioner/1"}
    if orders:
        context["draftOrders"] = {"resourceType": "Bundle", "entry": [{"resource": each} for each in orders]}
    body = {"hook": hook, "hookInstance": str(uuid.uuid4()), "context": context} | more
    return client.post(f"/cds-services/{hook}", json=body).raise_for_status().json()["cards"]


def draft(name, **more):
    return prescription("draft", "any", name, status="draft", **more)


def warnings_in(cards):
    return [each for each in cards if each["indicator"] == "warning"]


@pytest.fixture(scope="module")
def ehr(client, harm):
    """Ada reacted long ago and Bea a week ago. Cy took the drug without harm."""
    medication = {"resourceType": "Medication", "id": "stocked", "code": {"text": harm.drug}}
    lately = harm.story("bea", date.today() - timedelta(7))
    for each in [*harm.story("ada"), *lately, *harm.story("cy")[:2], medication]:
        client.post("/fhir", json=each).raise_for_status()
    client.hospital.worker.drain()
    return client


def test_discovery_lists_services_that_answer(ehr):
    services = ehr.get("/cds-services").json()["services"]
    assert [(each["id"], each["hook"]) for each in services] == [("patient-view",) * 2, ("order-sign",) * 2]
    assert all(each["description"] for each in services)
    assert ehr.get("/cds-services", headers={"Authorization": ""}).status_code == 401


def test_a_patients_view_warns_only_of_what_is_recent(ehr, harm):
    (recent,), (earlier,) = call(ehr, "bea"), call(ehr, "ada")
    assert (recent["indicator"], earlier["indicator"]) == ("warning", "info")
    assert (
        recent["summary"].lower()
        == f"{harm.reaction} on {date.today() - timedelta(7)} was probably caused by {harm.drug}".lower()
    )
    assert f"on 2024-03-20, day {harm.day} after the start" in earlier["detail"]
    assert call(ehr, "cy") == call(ehr, "nobody'; --") == []


def test_a_drug_ordered_again_is_warned_of(ehr, harm):
    (card,) = warnings_in(call(ehr, "ada", draft(f"{harm.drug} 20 MG Injection")))
    assert (
        card["summary"].lower()
        == f"{harm.drug} is ordered again after it probably caused {harm.reaction} on 2024-03-20".lower()
    )
    assert card["suggestions"][0]["actions"][0]["resourceId"] == "MedicationRequest/draft"
    assert card["selectionBehavior"] and card["source"]["label"] and None not in card.values()
    assert call(ehr, "ada", draft("Sterile water")) == warnings_in(call(ehr, "cy", draft(harm.drug))) == []


def test_a_misspelt_drug_is_noted_as_unchecked(ehr, harm):
    slip = draft(f"{harm.drug[:3]}q{harm.drug[3:]} 10 mg")
    (card,) = call(ehr, "ada", slip)
    assert "could not be read" in card["summary"]
    assert call(ehr, "cy", slip) == []


def test_an_order_that_is_signed_again_is_warned_of_but_not_offered_for_deletion(ehr, harm):
    (card,) = warnings_in(call(ehr, "ada", prescription("signed", "ada", harm.drug)))
    assert "suggestions" not in card


def test_only_listed_origins_may_call_and_only_the_services(serving, new_file):
    def allowed(origin, path):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        preflight = client.options(path, headers=asked | {"Origin": origin, "Authorization": ""})
        answer = client.get(path, headers={"Origin": origin})
        assert "Access-Control-Allow-Credentials" not in preflight.headers
        return preflight.is_success, answer.headers.get("Access-Control-Allow-Origin")

    with serving(new_file(), services=[], cds_hooks={"origins": [ISSUER]}) as client:
        assert allowed(ISSUER, "/cds-services") == (True, ISSUER)
        assert (
            allowed("https://other.example", "/cds-services")
            == allowed(ISSUER, "/api/inbox")
            == (False, None)
        )
        assert client.get("/cds-services", headers={"Origin": ISSUER, "Authorization": ""}).status_code == 401


def test_a_medication_is_found_among_those_loaded_and_never_at_the_callers_server(ehr, scripted):
    def order(medication_id):
        return draft(None, medicationReference={"reference": f"{scripted.url}/Medication/{medication_id}"})

    assert warnings_in(call(ehr, "ada", order("stocked")))
    (card,) = call(ehr, "ada", order("unknown"), fhirServer=scripted.url, prefetch={"patient": None})
    assert "could not be read" in card["summary"]
    assert scripted.seen == []


def test_only_signals_missing_from_a_leaflet_are_noted(ehr, simulated, rows):
    leaflets = {tuple(map(int, line.split(","))) for line in simulated.leaflets.read_text().splitlines()[1:]}
    signals = [row for row in rows(ehr, "results.adr_signal") if row["is_signal"]]
    noted = 0
    for drug, name in {(row["drug_concept_id"], row["drug_name"]) for row in signals}:
        detail = "".join(each["detail"] for each in call(ehr, "cy", draft(name))).replace("\\", "")
        for row in (each for each in signals if each["drug_concept_id"] == drug):
            is_new = (drug, row["reaction_concept_id"]) not in leaflets and drug in dict(leaflets)
            assert (f"**{row['reaction_name']}**" in detail) == is_new
            noted += is_new
    assert 0 < noted < len(signals)


def test_cards_are_audited_and_feedback_counts_once(ehr, rows):
    (card,) = call(ehr, "bea")
    (shown,) = [row for row in rows(ehr, "results.cds_card") if row["card_id"] == card["uuid"]]
    audited = [row for row in rows(ehr, "results.audit_entry") if row["person_id"] == shown["person_id"]]
    assert "patient-view cards for Practitioner/1" in str(audited)
    given = {
        "card": card["uuid"],
        "outcome": "overridden",
        "outcomeTimestamp": "2024-05-01T12:00:00+02:00",
        "overrideReason": {"reason": card["overrideReasons"][1], "userComment": "It was a virus"},
    }
    for _ in range(2):
        ehr.post("/cds-services/patient-view/feedback", json={"feedback": [given, given]}).raise_for_status()
    (row,) = rows(ehr, "results.cds_feedback")
    assert (row["reason"], row["comment"], row["outcome_at"].hour) == ("not-the-cause", "It was a virus", 10)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("patient-view", {"hook": "order-sign", "context": {"patientId": "a"}}),
        ("patient-view", {"hook": "patient-view", "context": {}}),
        ("patient-view", {"hook": "patient-view", "context": {"patientId": "a\0"}}),
        ("order-sign", {"hook": "order-sign", "context": {"patientId": "a"}}),
        ("order-sign/feedback", {"feedback": [{"card": "x"}]}),
        (
            "order-sign/feedback",
            {
                "feedback": [
                    {
                        "card": str(uuid.UUID(int=1)),
                        "outcome": "accepted",
                        "outcomeTimestamp": "0001-01-01T00:00:00+10:00",
                    }
                ]
            },
        ),
    ],
)
def test_a_malformed_call_is_refused(ehr, path, body):
    answer = ehr.post(f"/cds-services/{path}", json=body)
    assert (answer.status_code, answer.json()["resourceType"]) == (422, "OperationOutcome")


def test_a_sites_own_ids_can_be_used(serving, scored, rows):
    with serving(scored, services=[], cds_hooks={"patient_id": "person_id", "url": URL}) as client:
        written = next(
            row for row in rows(client, "cdm.observation") if row["observation_concept_id"] == 441207
        )
        (card,) = call(client, str(written["person_id"]))
        assert client.get(card["links"][0]["url"].removeprefix(URL)).status_code == 200
        assert call(client, "9" * 30) == call(client, "ada") == []


def test_with_a_sites_own_ids_a_medication_is_found_in_the_named_source(serving, scored, harm, tmp_path):
    medication = {"resourceType": "Medication", "id": "stocked", "code": {"text": harm.drug}}
    (file := tmp_path / "north.ndjson").write_text(f"{json.dumps(patient('1'))}\n{json.dumps(medication)}")
    sq.connect(scored).load(file, source_name="north")
    with serving(scored, services=[], cds_hooks={"patient_id": "person_id"}) as client:
        cases = client.get("/api/cases?limit=1000").json()["rows"]
        person_id = next(each["person_id"] for each in cases if each["drug_name"] == harm.drug)
        order = draft(None, medicationReference={"reference": "Medication/stocked"})
        assert warnings_in(call(client, person_id, order))


def test_an_id_that_two_sources_use_names_nobody_until_one_is_chosen(serving, new_file, tmp_path, rows):
    (file := tmp_path / "patient.json").write_text(json.dumps(patient("1")))
    target = new_file()
    for name in ("north", "south"):
        sq.connect(target).load(file, source_name=name)
    for live in ({}, {"source_name": "south"}):
        with serving(target, services=[], live=live) as client:
            call(client, "1")
            sources = {row["person_id"]: row["source_name"] for row in rows(client, "results.fhir_person")}
            seen = [sources.get(row["person_id"]) for row in rows(client, "results.audit_entry")]
    assert seen == [None, "south"]


HOSTILE = st.sampled_from(
    ["[a](http://b.c)", "<img src=x>", "**", "\n# ", "`", "&lt;", "{0}", "\\", " ", "ß", "x" * 90, "%d"]
)


@given(*[st.lists(HOSTILE, min_size=1, max_size=6).map("".join)] * 2)
@settings(max_examples=60)
def test_names_stay_text_and_summaries_stay_short(drug, reaction):
    row = {
        "drug_name": drug,
        "reaction_name": reaction,
        "precision": "stay",
        "status": "calibrated",
        **dict.fromkeys(["event_date", "exposure_start_date"], date(2024, 1, 1)),
        **dict.fromkeys(["episode_id", "drug_concept_id", "reaction_concept_id", "cases"], 1),
        **dict.fromkeys(
            ["belief", "probability", "plausibility", "rate_ratio", "rate_ratio_lower", "rate_ratio_upper"],
            0.9,
        ),
    }
    writer = CardWriter(None)
    for card in (
        writer.ordered_again([row], []),
        writer.recent_reaction(row),
        writer.earlier_reactions([row]),
        writer.unchecked([row]),
        writer.not_on_leaflet([row]),
    ):
        assert len(card.summary) < 140 and "\n" not in card.summary
        blocks = MarkdownIt().parse(card.detail)
        assert {each.tag for each in blocks} == {"ul", "li", "p", ""}
        assert {each.type for block in blocks for each in block.children or []} <= {
            "text",
            "strong_open",
            "strong_close",
        }


def test_a_huge_rate_ratio_is_not_given_as_a_figure():
    row = {"drug_name": "a", "reaction_name": "b", "drug_concept_id": 1, "reaction_concept_id": 2, "cases": 9}
    row |= {"rate_ratio": 206129.1, "rate_ratio_lower": 40, "rate_ratio_upper": 1e9, "status": "calibrated"}
    detail = CardWriter(None).not_on_leaflet([row]).detail
    assert "rate ratio >1,000 (95% interval 40" in detail and "to >1,000, calibrated)" in detail


def unsigned(head):
    return {"Authorization": f"Bearer {jwt.utils.base64url_encode(head.encode()).decode()}.e30.AAAA"}


def test_the_ehrs_signed_token_is_accepted_once_and_only_here(serving, new_file, tmp_path):
    key, stranger = (ec.generate_private_key(ec.SECP384R1()) for _ in range(2))
    public = jwt.get_algorithm_by_name("ES384").to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}
    (keys := tmp_path / "keys.json").write_text(
        json.dumps({"keys": [public, public | {"kid": "sealing", "use": "enc"}]})
    )

    def token(signer=key, algorithm="ES384", kid="k", **changes):
        now = int(time.time())
        claims = {
            "iss": ISSUER,
            "aud": f"{URL}/cds-services",
            "iat": now,
            "exp": now + 300,
            "jti": str(uuid.uuid4()),
        }
        claims = {name: value for name, value in (claims | changes).items() if value}
        return {"Authorization": f"Bearer {jwt.encode(claims, signer, algorithm, {'kid': kid})}"}

    with serving(new_file(), cds_hooks={"url": URL, "issuer": ISSUER, "keys": keys}) as client:
        once = token()
        assert [client.get("/cds-services", headers=each).status_code for each in (once, once, {})] == [
            200,
            401,
            200,
        ]
        assert client.get("/api/signals", headers=token(aud=f"{URL}/api/signals")).status_code == 401
        for wrong in (
            token(stranger),
            token(None, "none"),
            token("s" * 64, "HS384"),
            token(kid="other"),
            token(kid="sealing"),
            token(iss="https://other.example"),
            token(aud=f"{URL}/cds-services/order-sign"),
            token(exp=int(time.time()) - 100),
            token(exp=int(time.time()) + 86_400),
            token(jti=None),
            *map(unsigned, ["[" * 5000, '{"kid": {}}', '{"kid": "k"}', '{"alg": {}, "kid": "k"}', "1"]),
        ):
            assert client.get("/cds-services", headers=wrong).status_code == 401

        keys.write_text("{")
        assert client.get("/cds-services", headers=token()).status_code == 200
        rotated = jwt.get_algorithm_by_name("ES384").to_jwk(stranger.public_key(), as_dict=True)
        keys.write_text(json.dumps({"keys": [rotated | {"kid": "new"}]}))
        assert client.get("/cds-services", headers=token(stranger, kid="new")).status_code == 200
        assert client.get("/cds-services", headers=token()).status_code == 401
