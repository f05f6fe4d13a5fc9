-- The reaction episodes in a stratum's visits or persons, as :row_key says.
-- From a join on these two related keys PostgreSQL would expect a few rows, and plan for no more.
SELECT *
FROM results.adr_episode AS episode
WHERE EXISTS (
    SELECT 1
    FROM results.stratum_member AS member
    WHERE member.stratum_id = :stratum_id
        AND member.person_id = episode.person_id AND member.:row_key = episode.:row_key
)
