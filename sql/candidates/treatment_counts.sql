-- How many exposures became treatments, were merged into them, or were set aside as auxiliary.
WITH treatments AS (
    SELECT count(*) AS total, count(DISTINCT ingredient_id) AS ingredients FROM work.treatment
),
taken AS (
    SELECT count(*) AS total, count(drug_exposure_id) AS coded FROM work.taken
)
SELECT
    treatments.total AS treatments,
    treatments.ingredients,
    taken.total - treatments.total AS exposures_merged,
    (SELECT count(*) FROM work.exposure) - taken.coded AS auxiliary_exposures,
    taken.total - taken.coded AS exposures_from_notes
FROM treatments
CROSS JOIN taken
