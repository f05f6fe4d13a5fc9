-- The drugs and reactions of the published pairs, and the commonest diseases.
WITH diseases AS (
    SELECT condition_concept_id, condition_name
    FROM results.condition_era
    GROUP BY condition_concept_id, condition_name
    ORDER BY count(*) DESC, condition_concept_id
    LIMIT :most_diseases
)
SELECT 'drug' AS kind, drug_concept_id AS concept_id, drug_name AS name FROM results.adr_signal
UNION
SELECT 'reaction', reaction_concept_id, reaction_name FROM results.adr_signal
UNION
SELECT 'disease', condition_concept_id, condition_name FROM diseases
