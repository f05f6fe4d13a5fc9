-- Cells for age at the index date, sex, race and ethnicity.
WITH member AS (
    SELECT r.row_id, r.index_date, s.*
    FROM work.store_row AS r
    JOIN work.subject AS s ON s.person_id = r.person_id
),
cell AS (
    SELECT row_id, CAST(0 AS BIGINT) AS concept_id, 'age' AS statistic,
        floor(days_between(birth_date, index_date) * CAST(100 AS DOUBLE) / 365.25 + 0.5) / 100 AS value
    FROM member
    WHERE birth_date <= index_date
    UNION ALL
    SELECT row_id, gender_concept_id, 'sex', 1 FROM member WHERE gender_concept_id <> 0
    UNION ALL
    SELECT row_id, race_concept_id, 'race', 1 FROM member WHERE race_concept_id <> 0
    UNION ALL
    SELECT row_id, ethnicity_concept_id, 'ethnicity', 1 FROM member WHERE ethnicity_concept_id <> 0
)
SELECT row_id, 0 AS window_id, 'demographic' AS domain, concept_id, 0 AS value_concept_id, statistic, value
FROM cell
