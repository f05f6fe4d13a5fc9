-- For each drug and lab test, the mean and spread of the test's change over a course of treatment among
-- patients who never took that drug, each weighing the same. They are all patients less the drug's takers.
WITH per_patient AS (
    SELECT person_id, lab_concept_id, unit, AVG(change) AS change, AVG(change * change) AS square
    FROM work.course_trend
    GROUP BY person_id, lab_concept_id, unit
),

everyone AS (
    SELECT lab_concept_id, unit, COUNT(*) AS patients, SUM(change) AS change, SUM(square) AS square
    FROM per_patient
    GROUP BY lab_concept_id, unit
),

takers AS (
    SELECT ingredient_id, lab_concept_id, unit, COUNT(*) AS patients, SUM(change) AS change, SUM(square) AS square
    FROM (SELECT DISTINCT person_id, ingredient_id FROM work.treatment) AS taken
    JOIN per_patient USING (person_id)
    GROUP BY ingredient_id, lab_concept_id, unit
),

other_patients AS (
    SELECT
        takers.ingredient_id, lab_concept_id, unit,
        (everyone.change - takers.change) / (everyone.patients - takers.patients) AS change,
        (everyone.square - takers.square) / (everyone.patients - takers.patients) AS square
    FROM takers
    JOIN everyone USING (lab_concept_id, unit)
    WHERE everyone.patients - takers.patients >= :min_patients
)

SELECT
    ingredient_id AS drug_concept_id, lab_concept_id, unit,
    change AS mean_change, SQRT(GREATEST(square - change * change, 0)) AS sd_change
FROM other_patients
