-- The cases of patients who had been diagnosed with a disease by the day of the episode.
SELECT scored.*
FROM results.all_adr_case AS scored
JOIN (
    SELECT person_id, min(condition_era_start_date) AS first_date
    FROM results.all_condition_era
    WHERE run_id = :store AND condition_concept_id = :disease
    GROUP BY person_id
) AS diagnosed ON diagnosed.person_id = scored.person_id AND diagnosed.first_date <= scored.event_date
