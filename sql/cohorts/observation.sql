-- OBSERVATION without the rows that Sequela wrote back, which must not choose the patients of a later run.
SELECT * FROM cdm.observation WHERE coalesce(observation_source_value, '') NOT IN :our_markers
