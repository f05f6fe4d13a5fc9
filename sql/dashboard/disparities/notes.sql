-- The patients with a note that Sequela did not write.
SELECT DISTINCT person_id FROM cdm.note WHERE coalesce(note_source_value, '') NOT IN :markers
