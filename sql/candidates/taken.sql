-- Exposures to active ingredients and, if asked, mentions of those that a person has no exposure to.
WITH recorded AS (
    SELECT
        person_id, ingredient_id, drug_concept_id, start_date, end_date, start_datetime, end_inferred, precision,
        drug_exposure_id, indication_concept_id
    FROM work.exposure
    UNION ALL
    SELECT
        e.person_id, i.ingredient_id, e.concept_id, e.start_date, e.start_date, e.start_datetime, TRUE, e.precision,
        CAST(NULL AS BIGINT), CAST(NULL AS BIGINT)
    FROM work.event AS e
    JOIN work.drug_ingredient AS i ON i.drug_concept_id = e.concept_id
    WHERE :from_notes AND e.domain = 'drug_mention' AND NOT EXISTS (
        SELECT 1 FROM work.exposure AS x WHERE x.person_id = e.person_id AND x.ingredient_id = i.ingredient_id
    )
)
SELECT r.*
FROM recorded AS r
LEFT JOIN work.auxiliary_ingredient AS i ON i.concept_id = r.ingredient_id
LEFT JOIN work.auxiliary_product AS p ON p.concept_id = r.drug_concept_id
WHERE i.concept_id IS NULL AND p.concept_id IS NULL
