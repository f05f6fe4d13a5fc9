"""Odd values and odd orders: every record is accounted for, and no sound record is touched."""

import random

import pytest

from fhir_adapter.mapping.dosing import planned_days
from fhir_adapter.reading.datatypes import Dosage, Repeat, Timing
from omop_adapter.database import Database
from omop_adapter.installation import install
from tests.damage import EFFORT, with_one_odd_value
from tests.fhir_adapter.support import (
    Loader,
    attachment,
    bundle,
    coded,
    condition,
    deletion,
    document,
    drug_use,
    encounter,
    id_of,
    medication,
    observation,
    patient,
    prescription,
    quantity,
    ref,
)

REPEAT = {"count": 6, "frequency": 2, "period": 1, "periodUnit": "d", "boundsDuration": quantity(3, "d")}
DOSAGE = {"text": "Twice", "timing": {"repeat": REPEAT}, "doseAndRate": [{"doseQuantity": quantity(1, "mg")}]}
SUPPLY = {
    "numberOfRepeatsAllowed": 1,
    "quantity": quantity(6, "mg"),
    "expectedSupplyDuration": quantity(3, "d"),
}
META = {"versionId": "1", "lastUpdated": "2020-01-01T00:00:00Z"}
SOUND = [
    lambda name: patient(name, deceasedDateTime="2021", identifier=[{"value": name}], meta=META),
    lambda name: encounter(name, hospitalization={"admitSource": coded("emd")}, partOf=ref("Encounter/1")),
    lambda name: condition(name, abatementDateTime="2020-02", verificationStatus=coded("confirmed")),
    lambda name: condition(
        name, onsetDateTime=None, onsetAge=quantity(40, "a"), encounter=ref("Encounter/1")
    ),
    lambda name: observation(name, valueQuantity=quantity(1.5, "mg/dL", comparator="<"), meta=META),
    lambda name: observation(
        name, component=[{"code": coded("1", "One"), "valueInteger": 1}], valueString="5"
    ),
    lambda name: prescription(name, dosageInstruction=[DOSAGE], dispenseRequest=SUPPLY),
    lambda name: prescription(name, medicationReference=ref("#1"), contained=[medication()]),
    lambda name: drug_use(
        "MedicationDispense", name, whenHandedOver="2020-01-02", daysSupply=quantity(3, "d")
    ),
    lambda name: document(
        name, attachment(f"<p>{name}</p>", "text/html; charset=utf-8"), type=coded("1", "A")
    ),
    lambda name: bundle(condition(name), base="https://a.example/fhir", timestamp="2020-01-01T00:00:00Z"),
    lambda name: deletion(f"Condition/{name}", etag='W/"2"', lastModified="2020-01-01T00:00:00Z"),
]


def in_new_database(target, folder, *files, **options):
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)
        load = Loader(db, folder)
        counts = load.paths(*(load.write(*each, folder=name) for name, each in files), **options)
        return counts, load.snapshot()


@pytest.mark.slow
def test_odd_values_cost_only_their_own_records_on_either_engine(postgres_server, tmp_path):
    chance = random.Random(1)
    odd = [with_one_odd_value(SOUND[n % len(SOUND)](f"odd-{n}"), chance) for n in range(1500 * EFFORT)]
    planted = observation("planted", valueQuantity=quantity(4.25, "mg/dL"))
    lines = [patient(), encounter(), *odd, planted]
    (counts, rows), on_postgres = (
        in_new_database(target, tmp_path, ("export", lines), source_name="")
        for target in (":memory:", postgres_server.new_database())
    )
    assert (counts, rows) == on_postgres
    # A Bundle without entries holds no record.
    empty = sum(isinstance(each, dict) and each.get("entry", 1) in (None, []) for each in odd)
    assert sum(read for name, (read, _) in counts.items() if "contained" not in name) == len(lines) - empty
    assert [4.25 in row for row in rows["cdm.measurement"] if id_of("Observation/planted") in row] == [True]


@pytest.mark.slow
def test_the_order_of_files_lines_and_entries_changes_nothing(tmp_path):
    def shuffled(seed):
        chance = random.Random(seed)

        def mixed(*items):
            return chance.sample(items, len(items))

        namesakes = [
            {"fullUrl": f"urn:uuid:{n}", "resource": condition("same", onsetDateTime=f"2020-03-0{n}")}
            for n in (1, 2, 3)
        ]
        rivals = [condition("rival", onsetDateTime=day) for day in ("2020-01-02", "2020-01-03")]
        gone = condition("gone"), deletion("Condition/gone")
        files = mixed(
            ("north", mixed(patient(), *rivals, *gone, prescription(), medication())),
            ("south", mixed(patient(gender="male", birthDate="1950-01-01"), condition("rival"))),
            ("east", [bundle(*mixed(patient(birthDate="1990-01-01"), *namesakes))]),
        )
        return in_new_database(":memory:", tmp_path, *files)

    first = shuffled(0)
    assert [len(first[1][f"cdm.{table}"]) for table in ("person", "condition_occurrence")] == [3, 5]
    assert [shuffled(seed) for seed in (1, 2)] == [first] * 2


def test_what_is_no_event_however_it_is_put(load_duck):
    modified = {"modifierExtension": [{"url": "https://a.example/not"}]}
    causes = [
        (observation("1", status="ENTERED_IN_ERROR"), "has status entered-in-error"),
        (condition("2", verificationStatus=coded("Refuted")), "has verification status refuted"),
        (prescription("3", intent="Proposal"), "has intent proposal"),
        (prescription("4", dosageInstruction=[modified]), "has a modifier extension"),
        (observation("5", focus=[ref("RelatedPerson/fetus")]), "someone other than its patient"),
        (
            drug_use("MedicationDispense", "6", status="in-progress", whenPrepared="2020"),
            "not been handed over",
        ),
        (document("7", {"data": "PDw_Pz8-Pg==", "contentType": "text/plain; charset=latin-1"}), "not base64"),
    ]
    kept = prescription("8", dosageInstruction=[{"modifierExtension": []}])
    load_duck(*(each for each, _ in causes), kept, patient(gender="Female "))
    reasons = load_duck.reasons()
    assert [words in reasons.pop(f"line {n}") for n, (_, words) in enumerate(causes, 1)] == [True] * 7
    assert (reasons, load_duck.rows("person", "gender_concept_id")) == ({}, [(8532,)])


def test_no_range_is_picked_from_those_of_several_groups(load_duck):
    ranges = [
        {"high": quantity(n, "mg/dL"), "appliesTo": [{"text": sex}]} for n, sex in ((1.3, "M"), (1.1, "F"))
    ]
    value = quantity(1.2, "mg/dL")
    load_duck(
        patient(), *(observation(str(n), valueQuantity=value, referenceRange=ranges[:n]) for n in (1, 2))
    )
    assert load_duck.by_id("measurement", "range_high") == {
        id_of("Observation/1"): (1.3,),
        id_of("Observation/2"): (None,),
    }


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        ({"time_of_day": ("08:00:00", "20:00:00")}, 3),
        ({"when": ("MORN", "NOON", "EVE"), "frequency": 3, "period": 1, "period_unit": "d"}, 2),
        ({"day_of_week": ("mon", "wed", "fri"), "frequency": 1, "period": 1, "period_unit": "d"}, 14),
        ({"day_of_week": ("mon", "thu"), "period": 1, "period_unit": "wk"}, 21),
    ],
)
def test_six_doses_last_as_long_as_their_schedule_says(schedule, days):
    assert planned_days((Dosage(timing=Timing(repeat=Repeat(count=6, **schedule))),)) == pytest.approx(days)
