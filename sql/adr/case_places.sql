-- Each reaction's patients in :episodes, numbered in an order that is random and the same for every reaction.
SELECT
    reaction_concept_id, person_id,
    ROW_NUMBER() OVER (
        PARTITION BY reaction_concept_id ORDER BY stable_id('case|' || CAST(person_id AS TEXT)), person_id
    ) AS place
FROM (SELECT DISTINCT reaction_concept_id, person_id FROM :episodes AS episodes) AS cases
