-- The group's DEVICE_EXPOSURE rows: facts whose code the vocabulary maps to a device.
SELECT
    fact_id AS device_exposure_id,
    person_id,
    concept_id AS device_concept_id,
    CAST(start_at AS DATE) AS device_exposure_start_date,
    start_at AS device_exposure_start_datetime,
    CAST(end_at AS DATE) AS device_exposure_end_date,
    end_at AS device_exposure_end_datetime,
    type_concept_id AS device_type_concept_id,
    visit_occurrence_id,
    visit_detail_id,
    source_value AS device_source_value,
    source_concept_id AS device_source_concept_id
FROM work.fhir_fact
WHERE cdm_table = 'device_exposure'
