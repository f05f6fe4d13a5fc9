-- The name and size of each cohort just written.
SELECT
    :run_id AS run_id, :study AS study, cohort_definition_id, :output_name AS output_name, label,
    count(DISTINCT person_id) AS subjects, count(*) AS entries
FROM work.cohort_entry
JOIN work.label_cohort USING (cohort_definition_id)
GROUP BY cohort_definition_id, label
