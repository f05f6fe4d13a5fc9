-- The commonest rows of one reaction's conditional probability table.
SELECT pattern, records, cases, count(*) OVER () AS patterns
FROM results.adr_network_cell
WHERE reaction_concept_id = :reaction
ORDER BY records DESC, pattern
LIMIT :most
