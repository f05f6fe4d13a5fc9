-- The findings that are recorded and not denied, but stand for no reaction that is screened.
SELECT DISTINCT concept_id
FROM :events AS e
WHERE domain IN ('condition', 'observation', 'mention')
    AND NOT is_denial
    AND NOT EXISTS (SELECT 1 FROM work.reaction AS r WHERE r.concept_id = e.concept_id)
