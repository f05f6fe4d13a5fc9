-- The lowest negative 32-bit id in one table of the CDM or of the schema written to; 0 if there is none.
SELECT LEAST(
    (SELECT MIN(:key) FROM :site AS site WHERE :key BETWEEN -2147483647 AND -1),
    (SELECT MIN(:key) FROM :target AS target WHERE :key BETWEEN -2147483647 AND -1),
    0
) AS id
