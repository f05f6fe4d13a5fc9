-- Courses that no diagnosis explains, each as a possible unrecorded flare of the drug's main indication,
-- if that has a :share of its courses.
WITH ranked AS (
    SELECT
        drug_concept_id, disease_concept_id,
        ROW_NUMBER() OVER (PARTITION BY drug_concept_id ORDER BY share DESC, disease_concept_id) AS place
    FROM work.indication
    WHERE share >= :share
)
SELECT
    'unrecorded' AS kind, r.disease_concept_id AS cause_id, s.drug_id AS partner_id, s.person_id, s.start_date,
    LEAD(s.start_date) OVER (PARTITION BY s.drug_id, s.person_id ORDER BY s.start_date) AS next_start_date
FROM work.course_start AS s
JOIN ranked AS r ON r.drug_concept_id = s.drug_id AND r.place = 1
WHERE NOT s.explained
