-- Deletes some rows of the ledger of findings.
DELETE FROM results.sent_finding WHERE server = :server AND person_id IN :persons AND finding_id IN :findings
