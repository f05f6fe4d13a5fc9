-- One row: how many of a table's rows have no date, and how many end before they start.
SELECT
    count(*) FILTER (WHERE fact.:start_date IS NULL) AS undated,
    count(*) FILTER (WHERE fact.:end_date < fact.:start_date) AS reversed
FROM :target AS fact
