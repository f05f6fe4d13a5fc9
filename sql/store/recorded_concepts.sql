-- The concepts that can be rolled up, with drugs as ingredients.
SELECT domain, concept_id FROM work.event WHERE domain IN :domains AND domain <> 'drug'
UNION
SELECT 'drug', ingredient_id FROM work.exposure
