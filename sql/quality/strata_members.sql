-- Each row with its stratum, for stratum_member.
SELECT r.run_id, r.row_id, m.stratum_id, r.person_id, r.visit_occurrence_id
FROM results.all_store_row AS r
JOIN work.stratum_member AS m ON m.row_id = r.row_id
WHERE r.run_id = :run_id AND r.per = :per
