-- For each wanted concept, its closest ancestor among the term ids.
WITH ranked AS (
    SELECT
        a.descendant_concept_id AS concept_id,
        a.ancestor_concept_id AS ancestor_id,
        row_number() OVER (
            PARTITION BY a.descendant_concept_id ORDER BY a.min_levels_of_separation, a.ancestor_concept_id
        ) AS closeness
    FROM cdm.concept_ancestor AS a
    JOIN work.asked_concept AS w ON w.concept_id = a.descendant_concept_id
    JOIN work.term_id AS t ON t.concept_id = a.ancestor_concept_id
)
SELECT concept_id, ancestor_id FROM ranked WHERE closeness = 1
