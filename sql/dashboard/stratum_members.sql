-- One page of a stratum's patients, those with the most rows in it first.
SELECT person_id, count(*) AS row_count
FROM results.stratum_member
WHERE stratum_id = :stratum_id
GROUP BY person_id
ORDER BY count(*) DESC, person_id
LIMIT :most OFFSET :skipped
