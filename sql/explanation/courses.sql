-- For each case, what its own course and the patient's other courses of the drug show.
WITH reacted AS (
    SELECT person_id, drug_concept_id, reaction_concept_id, min(exposure_start_date) AS first_course,
        max(exposure_start_date) AS last_course
    FROM results.all_adr_case
    WHERE run_id = :run_id
    GROUP BY person_id, drug_concept_id, reaction_concept_id
),
-- Only a course that was followed for long enough can show that nothing happened.
followed AS (
    SELECT course.person_id, course.ingredient_id, min(course.start_date) AS first_course,
        max(course.start_date) AS last_course
    FROM work.treatment AS course
    JOIN work.period AS period
        ON period.person_id = course.person_id
        AND course.start_date >= period.start_date AND course.start_date + :follow_up_days <= period.end_date
    GROUP BY course.person_id, course.ingredient_id
),
recorded_stops AS (
    SELECT DISTINCT person_id, ingredient_id, end_date FROM work.treatment WHERE NOT end_inferred
)
SELECT
    scored.episode_id,
    scored.drug_concept_id,
    recorded_stops.person_id IS NULL AS end_inferred,
    CASE
        WHEN reacted.last_course > greatest(scored.event_date, scored.exposure_start_date) THEN TRUE
        WHEN followed.last_course > greatest(scored.event_date, scored.exposure_start_date) THEN FALSE
    END AS back_on_rechallenge,
    CASE
        WHEN reacted.first_course < scored.exposure_start_date THEN TRUE
        WHEN followed.first_course < scored.exposure_start_date THEN FALSE
    END AS similar_before
FROM results.all_adr_case AS scored
JOIN reacted
    ON reacted.person_id = scored.person_id AND reacted.drug_concept_id = scored.drug_concept_id
    AND reacted.reaction_concept_id = scored.reaction_concept_id
LEFT JOIN followed ON followed.person_id = scored.person_id AND followed.ingredient_id = scored.drug_concept_id
LEFT JOIN recorded_stops
    ON recorded_stops.person_id = scored.person_id AND recorded_stops.ingredient_id = scored.drug_concept_id
    AND recorded_stops.end_date = scored.exposure_end_date
WHERE scored.run_id = :run_id
