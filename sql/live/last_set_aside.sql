-- The position of the last message that was set aside.
SELECT COALESCE(MAX(position), 0) AS position FROM results.set_aside_message
