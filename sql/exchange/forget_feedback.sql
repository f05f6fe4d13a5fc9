-- Deletes the feedback that is in work.cds_feedback again, as when the EHR retries.
DELETE FROM results.cds_feedback AS earlier
WHERE EXISTS (
    SELECT 1 FROM work.cds_feedback AS sent
    WHERE sent.card_id = earlier.card_id AND sent.outcome = earlier.outcome AND sent.outcome_at = earlier.outcome_at
)
