-- The :most pairs of drugs that are oftenest taken together, among those where each is also taken alone.
WITH totals AS (
    SELECT drug_id, COUNT(*) AS courses FROM work.course_start GROUP BY drug_id
),
pairs AS (
    SELECT cause_id, partner_id, COUNT(*) AS spells FROM work.overlap GROUP BY cause_id, partner_id
)
SELECT p.cause_id, p.partner_id
FROM pairs AS p
JOIN totals AS a ON a.drug_id = p.cause_id
JOIN totals AS b ON b.drug_id = p.partner_id
WHERE p.spells >= 10 AND p.spells <= 0.7 * LEAST(a.courses, b.courses)
ORDER BY p.spells DESC, p.cause_id, p.partner_id
LIMIT :most
