-- The store's cells per visit, named.
SELECT
    cell.run_id, cell.person_id, cell.visit_occurrence_id, cell.feature_id,
    feature.name AS feature_name, feature.domain, feature.concept_id, feature.statistic, cell.value, feature.unit
FROM results.all_visit_feature AS cell
JOIN results.all_feature AS feature ON feature.run_id = cell.run_id AND feature.feature_id = cell.feature_id
WHERE cell.run_id = :run_id
