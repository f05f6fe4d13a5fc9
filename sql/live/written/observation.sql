-- The keys of the highly probable reactions written for some patients.
SELECT observation_id FROM :observation AS observation WHERE person_id IN :persons AND observation_source_value = :marker
