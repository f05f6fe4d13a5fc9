-- How many messages of each kind wait in the inbox, and since when.
SELECT kind, count(*) AS messages, min(received_at) AS oldest
FROM results.inbox
GROUP BY kind
