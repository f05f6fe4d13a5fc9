-- The ingredients that were read from a product's name, and the products that stand for themselves.
SELECT concept_id, name
FROM work.concept
WHERE concept_id IN (SELECT ingredient_id FROM work.drug_ingredient WHERE method IN ('name', 'itself'))
