-- Each candidate with its patient's fold and what the forest knows of the day, whatever the reaction.
-- `regimen` has a bit for each common drug. `draw` puts episodes in a seeded random order.
WITH episode AS (
    SELECT
        candidate.episode_id,
        stable_id(CONCAT(:seed, '|', candidate.episode_id)) AS draw,
        COALESCE(BIT_OR(CAST(POWER(2, drug.slot) AS BIGINT)), 0) AS regimen
    FROM work.candidate AS candidate
    LEFT JOIN work.common_drug AS drug ON drug.drug_concept_id = candidate.drug_concept_id
    GROUP BY candidate.episode_id
)

SELECT
    candidate.episode_id,
    candidate.person_id,
    candidate.event_date,
    candidate.drug_concept_id,
    candidate.reaction_concept_id,
    candidate.exposure_start_date,
    candidate.exposure_end_date,
    patient.fold,
    episode.draw,
    episode.regimen,
    FLOOR(days_between(subject.birth_date, candidate.event_date) / 365.25) AS age,
    CASE subject.gender_concept_id WHEN 8532 THEN 1 WHEN 8507 THEN 0 END AS female
FROM work.candidate AS candidate
JOIN episode ON episode.episode_id = candidate.episode_id
JOIN work.subject AS subject ON subject.person_id = candidate.person_id
JOIN work.patient_fold AS patient ON patient.person_id = candidate.person_id
