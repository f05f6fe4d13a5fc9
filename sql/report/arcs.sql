-- The best supported arcs, :most from drugs and as many from diseases. For one :reaction, all that were tried.
WITH ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY parent_kind
            ORDER BY rounded(strength, 2) DESC, rounded(chi_square, 3) DESC, reaction_concept_id, slot
        ) AS place
    FROM results.all_adr_arc
    WHERE run_id = :run_id AND CASE WHEN :reaction IS NULL THEN in_network ELSE reaction_concept_id = :reaction END
)
SELECT *
FROM ranked
WHERE place <= :most OR :reaction IS NOT NULL
ORDER BY rounded(strength, 2) DESC, place, reaction_concept_id, slot
