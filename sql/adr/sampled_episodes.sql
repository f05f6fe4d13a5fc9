-- The :episodes of each reaction's first :cases patients.
SELECT e.*
FROM :episodes AS e
JOIN work.case_place AS p ON p.reaction_concept_id = e.reaction_concept_id AND p.person_id = e.person_id
WHERE p.place <= :cases
