-- The different labels among the placed ones.
SELECT DISTINCT value_as_string AS label FROM work.placed_label
