-- The names of the ingredients that recorded drugs roll up to.
SELECT name
FROM work.concept
WHERE named AND concept_id IN (SELECT ingredient_id FROM work.drug_ingredient WHERE method = 'name')
ORDER BY concept_id
