-- A page of the audit trail, newest first, for one caller or patient or for all.
SELECT entry_id, seen_at, caller, address, person_id, what
FROM results.audit_entry
WHERE (CAST(:caller AS TEXT) IS NULL OR caller = :caller)
    AND (CAST(:person_id AS BIGINT) IS NULL OR person_id = :person_id)
    AND (CAST(:before AS BIGINT) IS NULL OR entry_id < :before)
ORDER BY entry_id DESC
LIMIT :most
