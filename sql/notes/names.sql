-- The names of the searched concepts.
-- Standing: 1 a recorded concept's own name, 2 another concept's own name, 3 a synonym of just one concept.
SELECT concept_id, concept_name, domain, concept_name AS name, CASE WHEN is_recorded THEN 1 ELSE 2 END AS standing
FROM work.searched_concept
UNION ALL
SELECT MIN(c.concept_id), MIN(c.concept_name), MIN(c.domain), s.concept_synonym_name, 3
FROM cdm.concept_synonym AS s
JOIN work.searched_concept AS c ON c.concept_id = s.concept_id
WHERE s.concept_synonym_name IS NOT NULL AND COALESCE(s.language_concept_id, 0) IN :english
GROUP BY s.concept_synonym_name
HAVING MIN(c.concept_id) = MAX(c.concept_id)
