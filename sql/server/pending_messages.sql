-- The oldest messages of some kinds in the inbox, up to the one that brings their text to :most_characters.
WITH oldest AS (
    SELECT message_id, coalesce(length(body), 0) AS characters
    FROM results.inbox
    WHERE kind IN :kinds
    ORDER BY message_id
    LIMIT :most
),
summed AS (
    SELECT message_id, sum(characters) OVER (ORDER BY message_id) - characters AS earlier FROM oldest
)
SELECT message_id, received_at, kind, reference, body
FROM results.inbox
WHERE message_id IN (SELECT message_id FROM summed WHERE earlier < :most_characters)
ORDER BY message_id
