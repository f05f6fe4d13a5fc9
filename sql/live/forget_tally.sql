-- Makes room for the new totals.
DELETE FROM results.message_tally
