-- Each labelled row's span, in the cohort of its label.
SELECT cohort.cohort_definition_id, label.person_id, label.start_date, label.end_date
FROM work.placed_label AS label
JOIN work.label_cohort AS cohort ON cohort.label = label.value_as_string
