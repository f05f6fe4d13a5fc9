-- Each reaction's patients, numbered in an order that is random and the same for every reaction.
-- A patient's place among the takers of any one drug counts instead, if :taker_divisor times it is lower.
WITH cases AS (
    SELECT
        reaction_concept_id, person_id,
        ROW_NUMBER() OVER (
            PARTITION BY reaction_concept_id ORDER BY stable_id('case|' || CAST(person_id AS TEXT)), person_id
        ) AS place
    FROM (SELECT DISTINCT reaction_concept_id, person_id FROM work.reaction_episode) AS patients
),
takers AS (
    SELECT
        c.reaction_concept_id, c.person_id, c.place,
        ROW_NUMBER() OVER (PARTITION BY c.reaction_concept_id, t.ingredient_id ORDER BY c.place) AS taker_place
    FROM cases AS c
    LEFT JOIN (SELECT DISTINCT person_id, ingredient_id FROM work.treatment) AS t ON t.person_id = c.person_id
)
SELECT reaction_concept_id, person_id, MIN(LEAST(place, taker_place * :taker_divisor)) AS place
FROM takers
GROUP BY reaction_concept_id, person_id
