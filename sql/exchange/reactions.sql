-- One person's :cases with the precision of their dates, the newest first.
SELECT scored.*, episode.precision
FROM :cases AS scored
JOIN results.adr_episode AS episode ON episode.episode_id = scored.episode_id AND episode.person_id = :person
ORDER BY scored.event_date DESC, rounded(scored.probability, 6) DESC, scored.episode_id, scored.drug_concept_id
