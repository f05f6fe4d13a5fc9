-- A few sums that change when records or opinions do. Rows that Sequela wrote have negative ids.
WITH ids AS (
    SELECT person_id AS id FROM cdm.person
    UNION ALL SELECT person_id FROM cdm.death
    UNION ALL SELECT visit_occurrence_id FROM cdm.visit_occurrence
    UNION ALL SELECT condition_occurrence_id FROM cdm.condition_occurrence
    UNION ALL SELECT drug_exposure_id FROM cdm.drug_exposure
    UNION ALL SELECT procedure_occurrence_id FROM cdm.procedure_occurrence
    UNION ALL SELECT measurement_id FROM cdm.measurement
    UNION ALL SELECT observation_id FROM cdm.observation WHERE observation_id >= 0
    UNION ALL SELECT note_id FROM cdm.note WHERE note_id >= 0
)
SELECT
    COUNT(*) AS records,
    CAST(COALESCE(SUM(id % 1000003), 0) AS BIGINT) AS id_sum,
    (SELECT CAST(COALESCE(SUM(digest), 0) AS BIGINT) FROM results.fhir_record WHERE NOT superseded) AS fhir_sum,
    (SELECT COALESCE(MAX(run_id), 0) FROM results.record_count) AS last_load,
    (SELECT COALESCE(MAX(opinion_id), 0) FROM results.expert_opinion) AS last_opinion_id
FROM ids
