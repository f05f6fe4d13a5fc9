-- The companions that come with at least a :share of the rarer one's onsets.
SELECT drug_id, kind, cause_id, partner_id, share_of_drug, share_of_other
FROM work.companion
WHERE GREATEST(share_of_drug, share_of_other) >= :share
