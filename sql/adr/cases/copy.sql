-- All of :rows.
SELECT * FROM :rows
