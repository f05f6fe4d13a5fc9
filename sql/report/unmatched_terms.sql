-- The first few drugs and reactions that matched nothing, by source and reason, of the tables that users keep.
-- A published source names thousands that a hospital never sees, and an episode's id is patient data.
WITH ranked AS (
    SELECT
        unmatched.role, unmatched.source, unmatched.reason, unmatched.term,
        count(*) OVER (PARTITION BY unmatched.role, unmatched.source, unmatched.reason) AS terms,
        row_number() OVER (
            PARTITION BY unmatched.role, unmatched.source, unmatched.reason
            ORDER BY unmatched.pairs_lost DESC, unmatched.kind, unmatched.term
        ) AS place
    FROM results.all_adr_unmatched_term AS unmatched
    JOIN results.all_adr_knowledge AS listed
        ON listed.run_id = unmatched.run_id AND listed.role = unmatched.role AND listed.source = unmatched.source
    WHERE unmatched.run_id = :run_id AND listed.layout = 'table' AND unmatched.kind <> 'episode'
)
SELECT role, source, reason, term, terms FROM ranked WHERE place <= :most ORDER BY role, source, reason DESC, place
