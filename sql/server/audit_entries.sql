-- A page of the audit trail, newest first, for one caller or patient or for all.
SELECT entry_id, seen_at, caller, address, person_id, what
FROM results.audit_entry
WHERE (:caller IS NULL OR caller = :caller)
    AND (:person_id IS NULL OR person_id = :person_id)
    AND (:before IS NULL OR entry_id < :before)
ORDER BY entry_id DESC
LIMIT :limit
