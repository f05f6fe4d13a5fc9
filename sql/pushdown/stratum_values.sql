-- The stratum of each row, if strata were drawn from this matrix.
SELECT m.row_id, m.person_id, m.stratum_id AS value
FROM results.all_stratum_member AS m
WHERE m.run_id = :run_id AND :per IN (SELECT per FROM results.all_stratum WHERE run_id = :run_id)
