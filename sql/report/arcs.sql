-- The network's best supported arcs or, for one :reaction, all that were tried.
SELECT *
FROM results.all_adr_arc
WHERE run_id = :run_id AND CASE WHEN :reaction IS NULL THEN in_network ELSE reaction_concept_id = :reaction END
ORDER BY rounded(strength, 2) DESC, rounded(chi_square, 3) DESC, reaction_concept_id, slot
LIMIT :most
