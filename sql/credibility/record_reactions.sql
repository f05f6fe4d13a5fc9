-- The reactions that began on each record's day.
SELECT DISTINCT record.record_id, episode.reaction_concept_id
FROM work.day_record AS record
JOIN work.reaction_episode AS episode
    ON episode.person_id = record.person_id AND episode.event_date = record.record_date
WHERE episode.precision = 'day'
