-- How many lab values and abnormal runs were used, and how many were set aside.
SELECT
    count(*) AS lab_values,
    count(*) FILTER (WHERE value IS NULL) AS lab_values_in_unknown_units,
    count(*) FILTER (WHERE NOT plausible) AS lab_values_implausible,
    (SELECT count(*) FROM work.lab_onset WHERE is_new) AS lab_onsets,
    (SELECT count(*) FROM work.lab_onset WHERE NOT is_new) AS lab_runs_without_baseline
FROM work.lab_value
