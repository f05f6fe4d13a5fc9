-- The uses of codes in the events that the lookups have not met.
SELECT * FROM :uses AS uses
EXCEPT
SELECT * FROM work.code_use
