"""Counts are those of each data set's SOURCE.md."""

import json
import random

import pytest

from fhir_adapter.mapping.mapper import MAPPERS
from omop_adapter.database import Database
from omop_adapter.files.sources import walk
from omop_adapter.installation import install
from tests.fhir_adapter.support import Loader, patient, ref

READ = {
    "fhir-bulk-10": "AllergyIntolerance 11 Condition 555 Device 16 DocumentReference 1215 Encounter 1215 "
    "Immunization 161 MedicationRequest 1745 Patient 13 Procedure 2056",
    "fhir-vendor-ips": "Observation 590 Immunization 170 Condition 167 MedicationStatement 75 "
    "AllergyIntolerance 64 Patient 54 Organization 45 Composition 44 DiagnosticReport 34 Procedure 34",
    "fhir-r4-examples": "AdverseEvent 1 MedicationAdministration 14",
    "fhir-subscriptions": "Subscription 7",
    "fhir-synthea-bundles": "Observation 31486 Claim 7132 DiagnosticReport 6076 MedicationRequest 3574 "
    "Encounter 3558 DocumentReference 3558 ExplanationOfBenefit 3558 Procedure 2640 SupplyDelivery 1309 "
    "Immunization 1202 Condition 1172 Medication 207 MedicationAdministration 207 Patient 90 "
    "AllergyIntolerance 49",
    "fhir-mimic-iv-demo": "Patient 100 Encounter 637 Condition 5051 Medication 1794 MedicationRequest 17552 "
    "MedicationAdministration 56535 MedicationDispense 15375 MedicationStatement 2411 Observation 36951 "
    "Procedure 3450 Specimen 12458 Location 31 Organization 1",
}


def load_set(load, folder):
    counts = load.paths(folder)
    words = READ[folder.name].split()
    expected = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    assert {name: counts[name][0] for name in expected} == expected
    return counts


def kept(counts, *types):
    return sum(counts[name][1] for name in types)


@pytest.mark.parametrize(
    "name", ["fhir-bulk-10", "fhir-vendor-ips", "fhir-r4-examples", "fhir-subscriptions"]
)
def test_both_engines_give_the_same_rows(name, shared_data, postgres_server, tmp_path):
    results = []
    for target in (":memory:", postgres_server.new_database()):
        db = Database(target)
        with db.transaction():
            install(db, create_cdm=True)
            load = Loader(db, tmp_path)
            counts = load_set(load, shared_data / name)
            results.append((counts, load.snapshot(), load.names(), load.rows("results.rejected_record")))
    assert results[0] == results[1]
    for table, rows in results[0][1].items():
        assert table == "results.fact_detail" or len({row[0] for row in rows}) == len(rows)


def test_synthea(load_duck, shared_data):
    counts, rows = load_set(load_duck, shared_data / "fhir-synthea-bundles"), load_duck.db.count
    assert (rows("cdm.person"), rows("cdm.visit_occurrence"), rows("cdm.note")) == (90, 3558, 3558)
    assert rows("cdm.drug_exposure") == 3574 + 1202 + 207
    assert kept(counts, "Observation", "Condition", "Procedure") == 31486 + 1172 + 2640


def test_mimic(load_duck, shared_data):
    counts = load_set(load_duck, shared_data / "fhir-mimic-iv-demo")
    assert sum(read for read, _ in counts.values()) == 152_346
    assert load_duck.db.count("cdm.visit_occurrence") + load_duck.db.count("cdm.visit_detail") == 637
    assert load_duck.rows("visit_detail", "visit_detail_source_value").count(("ACUTE",)) == 140
    details = load_duck.rows("results.fact_detail", "source_table precision")
    assert details.count(("condition_occurrence", "stay")) == kept(counts, "Condition") == 5051
    names, drugs = load_duck.names(), load_duck.rows("drug_exposure", "drug_source_concept_id")
    assert sum(names[concept_id] is not None for (concept_id,) in drugs) > 0.98 * len(drugs)


ODD_VALUES = [
    None,
    "",
    " ",
    "#",
    "\0",
    "9999-12-31",
    "0000",
    0,
    -1,
    1e308,
    1e-320,
    10**400,
    2**63,
    True,
    [],
    [{}],
    {},
]


def damaged(value, chance):
    if chance.random() < 0.03:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {name: damaged(item, chance) for name, item in value.items()}
    if isinstance(value, int | float) and chance.random() < 0.3:
        return chance.choice([odd for odd in ODD_VALUES if isinstance(odd, int | float)])
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


def test_damaged_resources_are_all_accounted_for(load, shared_data):
    examples = []
    for source in walk(shared_data / "fhir-r4-examples" / "r4-examples.tar.gz"):
        if source.filename.partition("-")[0] in MAPPERS:
            with source.open() as stream:
                examples.append(json.load(stream))
    chance = random.Random(1)
    resources = [
        damaged(example | {"id": f"copy-{n}", "subject": ref("Patient/1")}, chance)
        for n, example in enumerate(examples * 10)
    ]
    counts = load(patient(), *resources, source_name="examples")
    assert sum(read for name, (read, _) in counts.items() if "contained" not in name) == 1 + len(resources)
    assert 0 < len(load.reasons()) < len(resources)
