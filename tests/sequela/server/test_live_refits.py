"""Refits and opinions: nothing that comes meanwhile is lost, and an opinion's effect is the refit's."""

import time
from dataclasses import astuple

import pytest

from omop_adapter.errors import InputError
from sequela.server import live
from tests.fhir_adapter.support import condition, id_of, patient
from tests.sequela.server.live_support import ask, send, story, surest_case, wait_for_job

pytestmark = pytest.mark.slow


def interval(hospital, table, **key):
    where = " AND ".join(f"{name} = {value}" for name, value in key.items())
    (row,) = ask(hospital, f"SELECT belief, probability, plausibility FROM results.{table} WHERE {where}")
    return tuple(row.values())


def test_a_refit_gives_what_opinions_showed_and_keeps_what_came_meanwhile(serving, scored):
    with serving(scored, services=[live.running], live={"refit_hours": 0}) as client:
        hospital, case = client.hospital, surest_case(client.hospital)
        doubtful, other = ask(
            hospital,
            f"""SELECT * FROM results.adr_signal WHERE NOT is_signal AND plausibility - belief > 0.05
            AND reaction_concept_id <> {case["reaction_concept_id"]} ORDER BY probability DESC LIMIT 2""",
        )
        pair, other_pair = (
            {name: row[name] for name in ("drug_concept_id", "reaction_concept_id")}
            for row in (doubtful, other)
        )
        named = {"drug": doubtful["drug_concept_id"], "reaction": doubtful["reaction_concept_id"]}
        with pytest.raises(InputError, match="no such pair"):
            live.record_opinion(hospital, drug=1, reaction=2, author="A", support=1)
        against = live.record_opinion(hospital, **named, author="A", support=0, reliability=0.99)
        changed_mind = live.record_opinion(hospital, **named, author="a", support=1, reliability=0.95)
        assert against.after.plausibility < against.before.plausibility
        assert changed_mind.after.belief > against.before.belief
        of_case = live.record_opinion(
            hospital,
            drug=case["drug_concept_id"],
            episode_id=case["episode_id"],
            author="B",
            support=0,
            reliability=0.999,
        )
        assert of_case.after.probability < 0.8 < of_case.before.probability
        written = f"FROM cdm.observation WHERE person_id = {case['person_id']}"
        written += f" AND observation_date = '{case['event_date']}'"
        assert not ask(
            hospital, f"SELECT * {written} AND value_as_concept_id = {case['reaction_concept_id']}"
        )
        evidence = "SELECT source, m_causes, m_not FROM results.adr_evidence WHERE source LIKE 'expert: _' "
        shown = ask(hospital, evidence)
        alerts = ask(hospital, "SELECT * FROM results.alert ORDER BY drug_concept_id, reaction_concept_id")
        (fit,) = ask(hospital, "SELECT * FROM results.adr_fit")

        job_id = hospital.worker.submit("refit")
        wait_for_job(hospital, job_id, ("running", "done", "failed"))
        send(hospital, *story("meanwhile", case))
        meanwhile = live.record_opinion(
            hospital,
            drug=other["drug_concept_id"],
            reaction=other["reaction_concept_id"],
            author="Late",
            support=1,
        )
        job = wait_for_job(hospital, job_id)

        assert job["status"] == "done", job["outcome"]
        # Equal priors and calibration show that the leaflets and controls were read again.
        assert ask(hospital, "SELECT * FROM results.adr_fit") == [fit | {"run_id": job["run_id"]}]
        assert interval(hospital, "adr_signal", **pair) == astuple(changed_mind.after)
        assert interval(hospital, "adr_signal", **other_pair) == astuple(meanwhile.after)
        key = {name: case[name] for name in ("episode_id", "drug_concept_id")}
        assert interval(hospital, "adr_case", **key) == astuple(of_case.after)
        assert ask(hospital, evidence) == shown
        assert ask(hospital, f"SELECT * FROM cdm.observation WHERE person_id = {id_of('Patient/meanwhile')}")
        assert ask(hospital, "SELECT DISTINCT run_id FROM results.all_adr_case") == [
            {"run_id": job["run_id"]}
        ]
        assert alerts
        assert (
            ask(hospital, "SELECT * FROM results.alert ORDER BY drug_concept_id, reaction_concept_id")
            == alerts
        )


def test_the_schedule_refits_only_after_a_change(serving, scored):
    with serving(scored, services=[live.running], live={"refit_hours": 0.2 / 3600}) as client:
        hospital = client.hospital
        time.sleep(0.6)
        assert not ask(hospital, "SELECT * FROM results.job")
        send(hospital, patient())
        assert wait_for_job(hospital, 1, ("running", "done"))["requested_by"] == "schedule"
    with serving(scored, services=[live.running], live={"refit_hours": 0}) as client:
        assert "interrupted" in wait_for_job(client.hospital, 1)["outcome"]
        assert ask(client.hospital, "SELECT DISTINCT run_id FROM results.all_adr_model") == [{"run_id": 1}]


def test_a_refit_with_too_little_data_for_a_model_says_so_and_builds_the_store(serving, target):
    with serving(target, services=[live.running]) as client:
        send(client.hospital, patient(), condition())
        job = wait_for_job(client.hospital, client.hospital.worker.submit("refit"))
        assert (job["status"], job["outcome"]) == ("done", "There are no drug exposures.")
        assert ask(client.hospital, "SELECT * FROM results.condition_era")
        assert not ask(client.hospital, "SELECT * FROM results.adr_signal")
