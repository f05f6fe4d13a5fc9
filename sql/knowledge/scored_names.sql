-- The name of each drug and reaction that a stored run has scored.
SELECT 'drug' AS kind, drug_name AS name FROM results.all_adr_signal
UNION
SELECT 'reaction', reaction_name FROM results.all_adr_signal
