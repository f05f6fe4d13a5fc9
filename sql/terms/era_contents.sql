-- For some users of each wanted drug: each era, with the exposures inside it of every product that is (nearly)
-- never taken outside an era of that ingredient.
WITH taker AS (
    SELECT person_id, row_number() OVER (PARTITION BY drug_concept_id ORDER BY person_id) AS position
    FROM (
        SELECT DISTINCT e.drug_concept_id, e.person_id
        FROM cdm.drug_exposure AS e
        JOIN work.asked_concept AS w ON w.concept_id = e.drug_concept_id
        WHERE e.person_id IN (SELECT person_id FROM cdm.drug_era)
    ) AS pairs
),
sampled AS (
    SELECT DISTINCT person_id FROM taker WHERE position <= :persons
),
exposure AS (
    SELECT
        e.person_id,
        e.drug_concept_id,
        e.drug_exposure_start_date AS start_date,
        count(*) OVER (PARTITION BY e.drug_concept_id) AS drug_total
    FROM cdm.drug_exposure AS e
    JOIN sampled AS s ON s.person_id = e.person_id
    WHERE e.drug_concept_id <> 0
),
era AS (
    SELECT
        r.person_id,
        r.drug_concept_id AS ingredient_id,
        r.drug_era_start_date AS start_date,
        r.drug_era_end_date AS end_date,
        r.drug_exposure_count AS exposure_count,
        row_number() OVER (
            ORDER BY r.person_id, r.drug_concept_id, r.drug_era_start_date, r.drug_era_end_date, r.drug_exposure_count
        ) AS era_number
    FROM cdm.drug_era AS r
    JOIN sampled AS s ON s.person_id = r.person_id
    WHERE r.drug_concept_id <> 0
),
inside AS (
    SELECT
        r.ingredient_id,
        r.era_number,
        r.exposure_count,
        e.drug_concept_id,
        e.drug_total,
        count(*) AS exposures,
        bool_or(e.start_date = r.start_date) AS opens_era,
        sum(count(*)) OVER (PARTITION BY r.ingredient_id, e.drug_concept_id) AS total_inside
    FROM era AS r
    JOIN exposure AS e ON e.person_id = r.person_id AND e.start_date BETWEEN r.start_date AND r.end_date
    GROUP BY r.ingredient_id, r.era_number, r.exposure_count, e.drug_concept_id, e.drug_total
)
SELECT ingredient_id, era_number, exposure_count, drug_concept_id, exposures, opens_era
FROM inside
WHERE total_inside >= :least_share * drug_total
ORDER BY ingredient_id, era_number, drug_concept_id
