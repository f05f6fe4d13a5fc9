-- The keys of the notes that explain some patients' highly probable reactions.
SELECT note_id FROM :note AS note WHERE person_id IN :persons AND note_source_value = :marker
