-- The patient of each note that Sequela did not write.
SELECT person_id FROM cdm.note WHERE coalesce(note_source_value, '') NOT IN :markers
