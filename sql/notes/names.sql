-- The names of findings and ingredients in the vocabulary, and of the unmapped conditions in the records.
-- Standing: 1 a recorded concept's own name, 2 another concept's own name, 3 a synonym of just one concept.
WITH recorded AS (
    SELECT condition_concept_id AS concept_id FROM cdm.condition_occurrence
    UNION
    SELECT condition_source_concept_id FROM cdm.condition_occurrence WHERE COALESCE(condition_concept_id, 0) = 0
    UNION
    SELECT observation_concept_id FROM cdm.observation
),
searched AS (
    SELECT
        c.concept_id,
        c.concept_name,
        CASE WHEN c.domain_id = 'Drug' THEN 'Drug' ELSE 'Condition' END AS domain,
        r.concept_id IS NOT NULL AS is_recorded
    FROM cdm.concept AS c
    LEFT JOIN recorded AS r ON r.concept_id = c.concept_id
    WHERE c.concept_name IS NOT NULL AND c.concept_id <> 0 AND (
        (c.domain_id = 'Condition' AND (c.standard_concept = 'S' OR r.concept_id IS NOT NULL))
        OR (c.domain_id = 'Drug' AND c.standard_concept = 'S' AND c.concept_class_id = 'Ingredient')
        -- Most findings among observations, such as "Lives alone", are of interest only where they are coded.
        OR (c.domain_id = 'Observation' AND c.concept_class_id = 'Clinical Finding' AND r.concept_id IS NOT NULL)
    )
),
synonyms AS (
    SELECT MIN(s.concept_id) AS concept_id, s.concept_synonym_name AS name
    FROM cdm.concept_synonym AS s
    JOIN searched ON searched.concept_id = s.concept_id
    WHERE s.concept_synonym_name IS NOT NULL AND COALESCE(s.language_concept_id, 0) IN :english
    GROUP BY s.concept_synonym_name
    HAVING MIN(s.concept_id) = MAX(s.concept_id)
)
SELECT concept_id, concept_name, domain, concept_name AS name, CASE WHEN is_recorded THEN 1 ELSE 2 END AS standing
FROM searched
UNION ALL
SELECT l.concept_id, l.concept_name, 'Condition', l.concept_name, 1
FROM results.local_concept AS l
JOIN recorded AS r ON r.concept_id = l.concept_id
WHERE l.domain_id = 'Condition' AND l.concept_name IS NOT NULL
UNION ALL
SELECT searched.concept_id, searched.concept_name, searched.domain, synonyms.name, 3
FROM synonyms
JOIN searched ON searched.concept_id = synonyms.concept_id
