"""A simulated hospital as a FHIR bulk export, for tests and benchmarks."""

import duckdb

_VISIT = "CASE WHEN visit_occurrence_id IS NOT NULL THEN {reference: 'Encounter/' || visit_occurrence_id} END"
_CODE = "{coding: [{system: replace(vocabulary_id, 'LOINC', 'http://loinc.org'), code: concept_code}]}"
_COMMON = f"{{reference: 'Patient/' || person_id}} AS subject, {_VISIT} AS encounter"

# Each type's table, elements and further joins.
_RESOURCES = {
    "Patient": (
        "person",
        """CASE gender_concept_id WHEN 8507 THEN 'male' ELSE 'female' END AS gender,
        make_date(year_of_birth, month_of_birth, day_of_birth) AS birthDate,
        death_date AS deceasedDateTime""",
        "LEFT JOIN 'death.parquet' USING (person_id)",
    ),
    "Encounter": (
        "visit_occurrence",
        """{reference: 'Patient/' || person_id} AS subject, 'finished' AS status,
        {code: CASE visit_concept_id WHEN 9201 THEN 'IMP' ELSE 'AMB' END} AS class,
        {start: visit_start_date, "end": visit_end_date} AS period""",
        "",
    ),
    "Condition": (
        "condition_occurrence",
        f"{_COMMON}, {_CODE} AS code, condition_start_date AS onsetDateTime",
        "JOIN 'concept.parquet' ON concept_id = condition_concept_id",
    ),
    "MedicationStatement": (
        "drug_exposure",
        f"""{{reference: 'Patient/' || person_id}} AS subject, 'completed' AS status,
        {_CODE} AS medicationCodeableConcept,
        {{start: drug_exposure_start_date, "end": drug_exposure_end_date}} AS effectivePeriod""",
        "JOIN 'concept.parquet' ON concept_id = drug_concept_id",
    ),
    "Observation": (
        "measurement",
        f"""{_COMMON}, 'final' AS status, {_CODE} AS code, measurement_date AS effectiveDateTime,
        {{value: value_as_number, system: 'http://unitsofmeasure.org', code: unit_source_value}}
        AS valueQuantity""",
        "JOIN 'concept.parquet' ON concept_id = measurement_concept_id",
    ),
    "DocumentReference": (
        "note",
        """{reference: 'Patient/' || person_id} AS subject, 'current' AS status,
        note_date || 'T12:00:00Z' AS date,
        [{attachment: {contentType: 'text/plain', data: to_base64(encode(note_text))}}] AS content""",
        "",
    ),
}


def export_fhir(hospital, folder, persons=None):
    """Write NDJSON for a range of person ids, or all. Returns it with the vocabulary files that it needs."""
    folder.mkdir(parents=True)
    whose = f"person_id BETWEEN {persons[0]} AND {persons[-1]}" if persons else "TRUE"
    with duckdb.connect() as engine:
        engine.execute("SET file_search_path = ?", [str(hospital.cdm)])
        for name, (table, elements, joins) in _RESOURCES.items():
            engine.sql(
                f"""COPY (
                    SELECT '{name}' AS resourceType, CAST({table}_id AS TEXT) AS id, {elements}
                    FROM '{table}.parquet' {joins} WHERE {whose}
                ) TO '{folder / name}.ndjson' (FORMAT json)"""
            )
    return [*hospital.cdm.glob("concept*"), folder]
