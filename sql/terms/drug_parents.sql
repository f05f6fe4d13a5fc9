-- For each wanted drug concept, the concepts one step closer to its ingredients.
SELECT DISTINCT r.concept_id_1 AS concept_id, r.concept_id_2 AS parent_id
FROM cdm.concept_relationship AS r
JOIN work.asked_concept AS w ON w.concept_id = r.concept_id_1
WHERE COALESCE(r.invalid_reason, '') = '' AND r.concept_id_2 <> 0 AND r.relationship_id IN (
    'Maps to', 'RxNorm has ing', 'Has ingredient', 'Consists of', 'Contains', 'RxNorm is a', 'Tradename of',
    'Quantified form of', 'Marketed form of', 'Box of', 'Form of'
)
