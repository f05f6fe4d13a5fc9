-- Takes applied messages out of the inbox.
DELETE FROM results.inbox
WHERE message_id IN (SELECT message_id FROM work.applied_message)
