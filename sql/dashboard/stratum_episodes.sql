-- The reaction episodes in a stratum's visits or persons, as :row_key says.
SELECT episode.*
FROM results.adr_episode AS episode
JOIN results.stratum_member AS member
    ON member.person_id = episode.person_id AND member.:row_key = episode.:row_key
WHERE member.stratum_id = :stratum_id
