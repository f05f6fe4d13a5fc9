"""However messages come, the state is that of a fresh load, and none holds up the others."""

import json
import random
import threading
from itertools import pairwise

import pytest

import sequela as sq
from fhir_adapter.notifications import Message
from omop_adapter.database import Database
from sequela.server import live
from tests.fhir_adapter.support import (
    CLINICAL_TABLES,
    attachment,
    bundle,
    condition,
    document,
    encounter,
    id_of,
    medication,
    patient,
    prescription,
    ref,
)
from tests.sequela.server.live_support import (
    WRITTEN,
    ask,
    message,
    results,
    send,
    sorted_table,
    story,
    surest_case,
)
from tests.support import day, rows_of

pytestmark = pytest.mark.slow

FATES = ["versions", "bare", "bare edits", "deleted", "bare and deleted", "deleted and made again"]


def stamped(resource, number):
    return resource | {"meta": {"versionId": str(number), "lastUpdated": f"2024-01-0{number}T00:00:00Z"}}


def history(resource, draft, fate):
    """A resource's messages, and what stands after them."""
    reference = f"{resource['resourceType']}/{resource['id']}"
    first, delete = message(stamped(draft, 1)), Message("delete", reference)
    return {
        "versions": ([first, message(stamped(resource, 2))], resource),
        "bare": ([message(resource)], resource),
        "bare edits": ([message(draft), message(resource)], resource),
        "deleted": ([first, message(stamped(resource, 2)), delete], None),
        "bare and deleted": ([message(resource), delete], None),
        "deleted and made again": (
            [first, Message("delete", f"{reference}/_history/2"), message(stamped(resource, 3))],
            resource,
        ),
    }[fate]


def random_traffic(rng, case, names):
    """Messages in any order, with repeats, and the resources that stand in the end."""
    timed, standing = [], []
    for name in names:
        subject = {"subject": ref(f"Patient/{name}")}
        person, course, reaction = story(name, case)
        text = attachment(f"Now has {case['reaction_name'].lower()}.")
        note = document(name, text, date=f"{day(case['delay'] - 1)}T10:00:00Z", **subject)
        for resource, edit in (
            (person, {"gender": "male"}),
            (encounter(name, **subject), {"class": {"code": "AMB"}}),
            (course, {"subject": ref(f"Patient/{rng.choice(names)}")}),
            (reaction, {"onsetDateTime": "2019-05-05"}),
            (note, {"content": [{"attachment": attachment("Has a headache.")}]}),
        ):
            (fate,) = rng.choices(FATES, [3, 2, 2, 1, 1, 2])
            messages, last = history(resource, resource | edit, fate)
            repeated = [each for each in messages for _ in range(rng.choice([1, 1, 2]))]
            times = [rng.random() for _ in repeated]
            # Without versions, only the order of arrival tells which edit is the later.
            timed += zip(sorted(times) if fate == "bare edits" else times, repeated, strict=True)
            standing += [last] if last else []
    return [each for _, each in sorted(timed)], standing


def state(db):
    loaded = {table: sorted_table(db, table) for table in CLINICAL_TABLES if table not in WRITTEN}
    return loaded | results(db) | {"mentions": sorted_table(db, "results.mention")}


def test_repeats_reordering_and_deletes_give_the_state_of_a_fresh_load(serving, copy_scored, tmp_path):
    rng, names = random.Random(0), [f"p{number}" for number in range(40)]
    with serving(copy_scored(), services=[live.running]) as client:
        messages, standing = random_traffic(rng, surest_case(client.hospital), names)
        cuts = [0, *sorted(rng.sample(range(len(messages)), 5)), len(messages)]
        for start, end in pairwise(cuts):
            send(client.hospital, *messages[start:end])
        with client.hospital.reading() as db:
            streamed = state(db)

    fresh, export = copy_scored(), tmp_path / "export.ndjson"
    export.write_text("\n".join(map(json.dumps, standing)))
    sq.connect(fresh).load(export)
    persons = {id_of(f"Patient/{name}") for name in names}
    with serving(fresh, services=[live.running]) as client:
        scorer = client.hospital.worker.scorer
        client.hospital.worker.run(lambda db: scorer.update(db, scorer.follow(db) | persons))
        with client.hospital.reading() as db:
            loaded = state(db)
            assert len(persons & {row[0] for row in rows_of(db, "results.adr_case", "person_id")}) > 10
    for table, rows in loaded.items():
        assert streamed[table] == rows, table


def test_bad_messages_are_kept_with_their_reason_and_the_rest_load_without_a_model(serving, target):
    with serving(target, services=[live.running], live={"kept_messages": 3}) as client:
        hospital = client.hospital
        malformed = condition("2", onsetDateTime=7)
        send(
            hospital,
            Message("resource", None, "[the oldest, which makes room"),
            Message("resource", None, "{"),
            condition("1"),
            malformed,
            bundle(patient(), malformed),
            {"resourceType": "Practitioner", "id": "1"},
        )
        assert not ask(hospital, "SELECT * FROM results.inbox")
        assert len(ask(hospital, "SELECT * FROM cdm.condition_occurrence")) == 1
        kept = ask(hospital, "SELECT * FROM results.set_aside_message ORDER BY position")
        assert [row["body"] for row in kept[:2]] == ["{", json.dumps(malformed)]
        assert "JSON" in kept[0]["reason"]
        assert "onsetDateTime" in kept[1]["reason"]
        assert kept[2]["reason"].startswith("entry 2 ")
        tally = ask(hospital, "SELECT * FROM results.message_tally")
        assert sum(row["records"] for row in tally) == 7
        assert sum(row["records"] for row in tally if row["outcome"] == "kept") == 2


def test_a_message_that_fails_its_batch_holds_up_no_other(serving, target, tmp_path):
    export, terms = tmp_path / "export.json", tmp_path / "terms.csv"
    export.write_text(json.dumps(patient()))
    terms.write_text("name\nbrain fog\n")
    sq.connect(target).load(export)
    sq.connect(target).notes(terms=terms)
    terms.unlink()
    with serving(target, services=[live.running]) as client:
        hospital = client.hospital
        one_a_day = "CREATE UNIQUE INDEX one_a_day ON cdm.condition_occurrence (condition_start_date)"
        hospital.worker.run(lambda db: db.driver.execute(one_a_day))
        send(hospital, condition("1"), condition("2"), document("1", attachment("Has brain fog.")))

        assert not ask(hospital, "SELECT * FROM results.inbox")
        assert len(ask(hospital, "SELECT * FROM cdm.condition_occurrence")) == 1
        assert len(ask(hospital, "SELECT * FROM cdm.note")) == 1
        (refused,) = ask(hospital, "SELECT * FROM results.set_aside_message")
        assert json.loads(refused["body"]) == condition("2")
        assert ask(hospital, "SELECT * FROM results.message_tally WHERE outcome LIKE 'could not be scored%'")


def test_repeats_grow_no_table_and_rebuild_no_other_patient(serving, target):
    def sizes():
        with hospital.reading() as db:
            return {name: db.count(f"results.{name}") for name in db.catalog("results")}

    with serving(target, services=[live.running]) as client:
        hospital, heard = client.hospital, []
        order = prescription(medicationReference=ref("Medication/1"))
        messages = [patient(), medication(), order, stamped(condition(), 2), stamped(condition(), 1)]
        send(hospital, *messages, bundle(*messages))
        send(hospital, *messages, bundle(*messages))
        before = sizes()
        send(hospital, *messages, bundle(*messages))
        assert sizes() == before

        hospital.worker.listeners.append(heard.append)
        send(hospital, medication())
        assert not heard
        send(hospital, medication(code={"text": "Aspirin"}))
        assert heard == [[id_of("Patient/1")]]


@pytest.mark.parametrize(
    ("loaded", "source_name"),
    [
        (patient(), None),
        (patient(), "ehr"),
        (bundle(patient(), base="http://ehr.example/fhir"), None),
        (bundle(patient("0b8a1c52-1111-4222-8333-444455556666"), base="http://ehr.example/fhir"), None),
    ],
)
def test_messages_join_the_patients_who_were_loaded_from_files(
    serving, new_file, tmp_path, loaded, source_name
):
    target, export = new_file(), tmp_path / "export.json"
    export.write_text(json.dumps(loaded))
    sq.connect(target).load(export, source_name=source_name)
    subject = ref("Patient/" + (loaded.get("id") or loaded["entry"][0]["resource"]["id"]))
    with serving(target, services=[live.running]) as client:
        send(
            client.hospital,
            condition("1", subject=subject, meta={"source": "http://a-feed#1"}),
            bundle(
                condition("2", subject=subject), condition("3", subject=subject), base="http://proxy/fhir"
            ),
            Message("delete", "Condition/3"),
        )
        assert len(ask(client.hospital, "SELECT * FROM cdm.condition_occurrence")) == 2


def test_messages_wait_for_a_command_and_for_a_lost_database(serving, copy_of):
    target = copy_of("postgres")
    with serving(target, services=[live.running]) as client:
        hospital = client.hospital
        send(hospital, patient())
        with Database(target).transaction():
            hospital.inbox.put([message(condition("1"))])
            assert len(ask(hospital, "SELECT * FROM results.inbox")) == 1
        hospital.worker.drain()

        def lose_connections(db):
            hospital.inbox.put([message(condition("2"))])
            db.driver.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

        applied = threading.Event()
        hospital.worker.listeners.append(lambda _: applied.set())
        hospital.worker.run(lose_connections)
        assert applied.wait(120)
    assert len(sq.connect(target).table("cdm.condition_occurrence")) == 2
    assert sq.connect(target).table("set_aside_message").empty
