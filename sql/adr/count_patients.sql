-- The number of patients with any of the :episodes.
SELECT COUNT(DISTINCT person_id) AS patients FROM :episodes AS episodes
