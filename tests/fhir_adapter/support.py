"""Small FHIR resources, and a way to load them and look at the result."""

import json
from base64 import b64encode
from itertools import count

from fhir_adapter import is_fhir, load_fhir
from omop_adapter.files.sources import walk
from omop_adapter.ids import stable_id
from omop_adapter.record_counts import LoadLedger
from tests.support import rows_of

SNOMED = "http://snomed.info/sct"
LOINC = "http://loinc.org"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
UCUM = "http://unitsofmeasure.org"

CLINICAL_TABLES = [
    "cdm.person",
    "cdm.death",
    "cdm.observation_period",
    "cdm.visit_occurrence",
    "cdm.visit_detail",
    "cdm.note",
    "cdm.condition_occurrence",
    "cdm.drug_exposure",
    "cdm.procedure_occurrence",
    "cdm.device_exposure",
    "cdm.measurement",
    "cdm.observation",
    "results.fact_detail",
]


class Loader:
    def __init__(self, db, folder):
        self.db, self.folder = db, folder
        self._runs = count(1)
        self._files = count(1)

    def __call__(self, *resources, folder="export", **options):
        """Load resources from one new NDJSON file."""
        return self.paths(self.write(*resources, folder=folder), **options)

    def write(self, *resources, folder="export"):
        path = self.folder / folder / f"{next(self._files)}.ndjson"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(resource) + "\n" for resource in resources))
        return path

    def paths(self, *paths, **options):
        """Returns (read, kept) by record type."""
        self.run_id = next(self._runs)
        ledger = LoadLedger(self.db, self.run_id)
        load_fhir(self.db, filter(is_fhir, walk(paths)), ledger, **options)
        return {row["record_type"]: (row["read"], row["kept"]) for row in ledger.close().to_pylist()}

    def rows(self, table, columns=None):
        return rows_of(self.db, table if "." in table else f"cdm.{table}", columns)

    def by_id(self, table, columns):
        """A CDM table's rows by their id."""
        return {row[0]: row[1:] for row in self.rows(table, f"{table}_id {columns}")}

    def reasons(self):
        """Why the latest load set records aside, by place."""
        rows = self.rows("results.rejected_record", "run_id place reason")
        return {place: reason for run_id, place, reason in rows if run_id == self.run_id}

    def snapshot(self):
        return {table: self.rows(table) for table in CLINICAL_TABLES}

    def names(self):
        return dict(self.rows("results.local_concept", "concept_id concept_name"))


def id_of(reference, source=""):
    return stable_id(f"{source}|{reference}")


def ref(reference):
    return {"reference": reference}


def coded(code, display=None, system=SNOMED):
    return {"coding": [{"system": system, "code": code} | ({"display": display} if display else {})]}


def quantity(value, unit, **more):
    return {"value": value, "unit": unit, "system": UCUM, "code": unit, **more}


def resource(resource_type, resource_id, defaults, elements):
    """An element given as None is left out."""
    whole = {"resourceType": resource_type, "id": resource_id} | defaults | elements
    return {name: value for name, value in whole.items() if value is not None}


SUBJECT = {"subject": ref("Patient/1")}


def patient(resource_id="1", **elements):
    return resource("Patient", resource_id, {"gender": "female", "birthDate": "1970-05-06"}, elements)


def encounter(resource_id="1", start="2020-01-01", end="2020-01-05", kind="IMP", **elements):
    defaults = {"status": "finished", "class": {"code": kind}, "period": {"start": start, "end": end}}
    return resource("Encounter", resource_id, SUBJECT | defaults, elements)


def condition(resource_id="1", **elements):
    defaults = {"code": coded("422587007", "Nausea"), "onsetDateTime": "2020-01-02"}
    return resource("Condition", resource_id, SUBJECT | defaults, elements)


def observation(resource_id="1", **elements):
    defaults = {
        "status": "final",
        "code": coded("2160-0", "Creatinine", LOINC),
        "effectiveDateTime": "2020-01-02",
    }
    return resource("Observation", resource_id, SUBJECT | defaults, elements)


def drug_use(resource_type, resource_id, code="1191", **elements):
    drug = (
        {} if "medicationReference" in elements else {"medicationCodeableConcept": coded(code, None, RXNORM)}
    )
    return resource(resource_type, resource_id, SUBJECT | {"status": "completed"} | drug, elements)


def prescription(resource_id="1", **elements):
    return drug_use(
        "MedicationRequest", resource_id, **{"intent": "order", "authoredOn": "2020-01-01"} | elements
    )


def medication(resource_id="1", **elements):
    return resource("Medication", resource_id, {"code": coded("11289", "Warfarin", RXNORM)}, elements)


def attachment(text, content_type="text/plain", charset="utf-8"):
    return {"contentType": content_type, "data": b64encode(text.encode(charset)).decode()}


def document(resource_id, *attachments, **elements):
    defaults = {"status": "current", "date": "2020-01-02T10:00:00Z"}
    content = {"content": [{"attachment": each} for each in attachments]}
    return resource("DocumentReference", resource_id, SUBJECT | defaults | content, elements)


def bundle(*entries, kind="collection", base=None, **elements):
    """Entries are resources, or entries in full."""
    wrapped = [
        each
        if "resourceType" not in each
        else {"resource": each} | ({"fullUrl": f"{base}/{each['resourceType']}/{each['id']}"} if base else {})
        for each in entries
    ]
    return {"resourceType": "Bundle", "type": kind, "entry": wrapped, **elements}


def deletion(reference, **response):
    entry = {"request": {"method": "DELETE", "url": reference}} | ({"response": response} if response else {})
    return bundle(entry, kind="transaction")


def version(number):
    return {"versionId": str(number)}
