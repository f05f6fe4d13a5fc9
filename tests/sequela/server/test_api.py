import re

import pytest

from sequela.server.reading import PAGE_ROWS
from tests.support import query

pytestmark = pytest.mark.slow


def table(client, name):
    with client.hospital.reading() as db:
        return db.read(f"results.{name}").to_pylist()


def pair_of(row):
    return row["drug_concept_id"], row["reaction_concept_id"]


def audited(client, caller):
    entries = client.get("/api/audit", params={"caller": caller, "limit": 1000}).json()
    return sorted(entry["person_id"] for entry in entries)


def token_of(client, name, *rights):
    made = client.post("/api/tokens", json={"name": name, "rights": rights})
    return {"Authorization": f"Bearer {made.json()['token']}"}


def test_signals_are_the_published_ones(client):
    published = {pair_of(row): row for row in table(client, "adr_signal") if row["is_signal"]}
    page = client.get("/api/signals").json()
    assert page["total"] == len(published) > 0
    assert {pair_of(row): row for row in page["rows"]} == published


def test_pages_cover_the_list_once(client):
    every = sorted(map(pair_of, table(client, "adr_signal")))
    pages = [
        client.get("/api/signals", params={"every_pair": True, "offset": offset}).json()
        for offset in range(0, len(every), PAGE_ROWS)
    ]
    assert sorted(pair_of(row) for page in pages for row in page["rows"]) == every
    assert {page["total"] for page in pages} == {len(every)}


def test_a_signal_comes_with_its_evidence(client):
    pair = pair_of(client.get("/api/signals").json()["rows"][0])
    found = client.get("/api/signals/{}/{}".format(*pair)).json()
    stored = {row["source"]: row["m_causes"] for row in table(client, "adr_evidence") if pair_of(row) == pair}
    assert {each["source"]: each["m_causes"] for each in found["evidence"]} == stored


def test_a_case_keeps_its_long_ids_and_its_causes_sum_to_one(client):
    listed = client.get("/api/cases", params={"order": "doubt"}).json()["rows"][0]
    assert listed["episode_id"] in {str(row["episode_id"]) for row in table(client, "adr_case")}
    case = client.get(f"/api/cases/{listed['episode_id']}/{listed['drug_concept_id']}").json()
    drugs = sum(each["probability"] for each in [case, *case["rivals"]])
    assert drugs + case["probability_disease"] + case["probability_other"] == pytest.approx(1, abs=1e-4)
    assert case["drug_name"].lower() in case["explanation"].lower()


def test_every_patient_shown_is_in_the_audit_trail(client):
    reader = token_of(client, "Ward 3", "read")
    client.get("/api/signals", headers=reader)
    assert audited(client, "Ward 3") == []
    cases = client.get("/api/cases", headers=reader).json()["rows"]
    client.get(f"/api/cases/{cases[0]['episode_id']}/{cases[0]['drug_concept_id']}", headers=reader)
    client.get("/api/cases?person=-5", headers=reader)
    shown = [*{case["person_id"] for case in cases}, cases[0]["person_id"], "-5"]
    assert audited(client, "Ward 3") == sorted(shown)
    (entry,) = client.get("/api/audit?person_id=-5").json()
    assert entry["seen_at"].endswith("Z")
    assert client.get(f"/api/audit?person_id=-5&before={entry['entry_id']}").json() == []


def test_no_patient_is_shown_unless_the_look_is_recorded(serving, scored):
    with serving(scored, services=[]) as client:
        with client.hospital.appending() as db:
            db.execute(query("DROP TABLE results.audit_entry"))
        assert client.get("/api/signals").status_code == 200
        assert client.get("/api/cases").status_code == 503


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/signals?drugs=1", 422),
        ("/api/signals?limit=1001", 422),
        (f"/api/cases?person={2**63}", 422),
        ("/api/cases?least_probability=nan", 422),
        ("/api/audit?caller=%00", 422),
        (f"/api/jobs/{2**63}", 422),
        ("/api/signals/1/1", 404),
        ("/api/cases/1/1", 404),
        ("/api/jobs/999", 404),
    ],
)
def test_a_bad_question_gets_an_operation_outcome(client, path, status):
    answer = client.get(path)
    assert (answer.status_code, answer.json()["resourceType"]) == (status, "OperationOutcome")


def test_an_opinion_moves_a_case_at_once_under_the_callers_name(client):
    reviewer = token_of(client, "Pharmacy", "review")
    case = client.get("/api/cases", params={"order": "doubt"}).json()["rows"][0]
    opinion = {"drug": case["drug_concept_id"], "episode_id": case["episode_id"]}
    opinion |= {"support": 0.02, "reliability": 0.99}
    for slip in ({"author": "Someone else"}, {"support": 2}, {"reaction": 1}, {"episode_id": 1}):
        assert client.post("/api/opinions", json=opinion | slip, headers=reviewer).status_code == 422
    effect = client.post("/api/opinions", json=opinion, headers=reviewer).json()
    assert effect["after"]["probability"] < effect["before"]["probability"] == case["probability"]
    after = client.get(f"/api/cases/{case['episode_id']}/{case['drug_concept_id']}").json()
    assert after["probability"] == effect["after"]["probability"]
    assert [each["author"] for each in client.get("/api/opinions").json()["rows"]] == ["Pharmacy"]
    assert audited(client, "Pharmacy") == [case["person_id"]]


def test_an_opinion_is_stored_and_answered_while_a_pull_holds_the_writer(client, monkeypatch):
    monkeypatch.setattr("sequela.server.live.worker.FOLLOW_SECONDS", 0.01)
    drug, reaction = pair_of(client.get("/api/signals").json()["rows"][0])
    opinion = {"drug": drug, "reaction": reaction, "support": 0.9}
    effect = client.hospital.worker.in_turn(lambda: client.post("/api/opinions", json=opinion)).json()
    assert effect["after"] is None
    assert client.get("/api/opinions").json()["rows"][0]["opinion_id"] == effect["opinion_id"]


def test_a_pull_with_a_misspelt_filter_is_refused(client):
    assert client.post("/api/exchange/pull", json={"groups": "g"}).status_code == 422


def test_a_new_database_answers_with_empty_lists_and_takes_a_job(serving, target):
    with serving(target) as client:
        for path in ("signals", "cases", "opinions", "jobs", "alerts"):
            assert client.get(f"/api/{path}").json()["rows"] == []
        assert client.get("/api/inbox").json() == []
        submitted = client.post("/api/jobs", json={"kind": "refit"})
        assert submitted.status_code == 202
        assert client.get(submitted.headers["Location"]).json()["requested_by"] == "owner"


def test_the_docs_show_every_operation_and_ask_nothing_of_another_host(client):
    schema, page = client.get("/openapi.json").json(), client.get("/docs").text
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            assert f'id="{operation["operationId"]}"' in page
            if path.startswith("/api"):
                assert "4XX" in operation["responses"]
    assert "<script" not in page
    for link in set(re.findall(r'href="([^"]+)"', page)) - {"data:,"}:
        assert f'id="{link[1:]}"' in page if link.startswith("#") else client.get(link).status_code == 200
