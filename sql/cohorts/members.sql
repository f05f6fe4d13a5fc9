-- Each person who has any of some :entries.
SELECT DISTINCT person_id FROM :entries AS entry
