-- The episodes of each reaction's patients up to place :cases.
SELECT e.*
FROM work.reaction_episode AS e
JOIN work.case_place AS p ON p.reaction_concept_id = e.reaction_concept_id AND p.person_id = e.person_id
WHERE p.place <= :cases
