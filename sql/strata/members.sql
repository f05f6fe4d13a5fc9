-- Each row with its stratum, for stratum_member.
SELECT r.run_id, r.row_id, s.stratum_id, r.person_id, r.visit_occurrence_id
FROM results.all_store_row AS r
JOIN work.row_cluster AS m ON m.row_id = r.row_id
JOIN work.cluster_stratum AS s ON s.cluster = m.cluster
WHERE r.run_id = :run_id AND r.per = :per
