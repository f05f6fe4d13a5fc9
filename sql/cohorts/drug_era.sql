-- Sequela's own drug eras, in the form of DRUG_ERA.
SELECT
    row_number() OVER (ORDER BY person_id, drug_concept_id, drug_era_start_date) AS drug_era_id,
    person_id, drug_concept_id, drug_era_start_date, drug_era_end_date, drug_exposure_count, gap_days
FROM results.drug_era
