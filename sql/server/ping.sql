-- Nothing of use. It fails on a connection that the database has dropped.
SELECT 1 AS alive
