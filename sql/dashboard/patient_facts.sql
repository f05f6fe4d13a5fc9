-- One patient's drugs, diagnoses, procedures, stays, notes and daily mean lab results that touch a stretch of days.
WITH own AS (
    SELECT * FROM :recorded AS fact
    WHERE person_id = :person AND source_table IN ('measurement', 'drug_exposure', 'condition_occurrence', 'procedure_occurrence')
),
facts AS (
    SELECT
        domain AS kind, min(source_id) AS record_id, concept_id, source_value, start_date, start_date AS end_date,
        rounded(avg(value_as_number), 6) AS value, unit_concept_id, unit_source_value AS unit,
        min(range_low) AS range_low, max(range_high) AS range_high
    FROM own
    WHERE domain = 'measurement' AND abs(value_as_number) < 1e100
    GROUP BY domain, concept_id, source_value, start_date, unit_concept_id, unit_source_value
    UNION ALL
    SELECT domain, source_id, concept_id, source_value, start_date, last_day, NULL, NULL, NULL, NULL, NULL
    FROM own
    WHERE domain <> 'measurement'
    UNION ALL
    SELECT 'stay', visit_occurrence_id, visit_concept_id, NULL, start_date, end_date, NULL, NULL, NULL, NULL, NULL
    FROM :visits AS visit
    WHERE inpatient
    UNION ALL
    SELECT 'note', note_id, NULL, NULL, note_date, note_date, NULL, NULL, NULL, NULL, NULL FROM :notes AS note
)
SELECT * FROM facts WHERE start_date <= :last_day AND end_date >= :first_day ORDER BY start_date, record_id
