-- Each ingredient that the data have a record of. It is reported under its own id.
SELECT DISTINCT ingredient_id AS concept_id, ingredient_id AS reported_id
FROM work.drug_ingredient
