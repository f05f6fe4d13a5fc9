-- How many records became episodes, and how many conditions were set aside as no reaction.
SELECT
    count(*) AS episodes,
    count(DISTINCT reaction_concept_id) AS reactions,
    count(*) FILTER (WHERE precision <> 'day') AS episodes_not_dated_to_the_day,
    (SELECT count(*) FROM work.reaction_record) - count(*) AS reaction_records_merged,
    (
        SELECT count(*)
        FROM work.event AS e
        LEFT JOIN work.reaction AS r ON r.concept_id = e.concept_id
        WHERE e.domain IN ('condition', 'mention') AND r.concept_id IS NULL
    ) AS findings_not_reactions,
    (SELECT count(*) FROM work.diagnosis) AS diagnoses
FROM work.reaction_episode
