-- The oldest messages of some kinds in the inbox.
SELECT message_id, received_at, kind, reference, body
FROM results.inbox
WHERE kind IN :kinds
ORDER BY message_id
LIMIT :most
