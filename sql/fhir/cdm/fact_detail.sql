-- What the group's CDM rows cannot hold: vague dates, inferred ends, and what a drug was given for.
WITH drug AS (
    SELECT
        fact.fact_id,
        fact.person_id,
        fact.date_precision,
        ending.end_inferred,
        COALESCE(
            NULLIF(reason.concept_id, 0), reason.source_concept_id, NULLIF(coded.concept_id, 0), coded.source_concept_id
        ) AS indication_concept_id
    FROM work.fhir_fact AS fact
    JOIN work.fhir_drug_end AS ending ON ending.fact_id = fact.fact_id
    LEFT JOIN work.fhir_fact AS reason
        ON reason.fact_id = XOR(fact.reason_key, fact.variant) AND reason.person_id = fact.person_id
    LEFT JOIN results.fhir_code_map AS coded ON coded.code_id = fact.reason_code_id AND coded.target = 0
    WHERE fact.cdm_table = 'drug_exposure'
)
SELECT
    'drug_exposure' AS source_table,
    fact_id AS source_id,
    person_id,
    COALESCE(date_precision, 'day') AS "precision",
    end_inferred,
    indication_concept_id
FROM drug
WHERE date_precision IS NOT NULL OR end_inferred OR indication_concept_id IS NOT NULL
UNION ALL
SELECT cdm_table, fact_id, person_id, date_precision, FALSE, NULL
FROM work.fhir_fact
WHERE cdm_table <> 'drug_exposure' AND date_precision IS NOT NULL
UNION ALL
SELECT 'note', note_id, person_id, date_precision, FALSE, NULL
FROM work.fhir_note
WHERE date_precision IS NOT NULL AND start_at IS NOT NULL AND NOT is_copy
