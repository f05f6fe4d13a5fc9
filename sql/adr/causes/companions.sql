-- Drugs, each with the drugs, diseases, procedures and stays that often begin within :days of it.
-- `preceded` counts the drug's courses that began on or after the other, and `by_chance` those that would anyway.
WITH clinical AS (
    SELECT * FROM work.onset WHERE kind IN ('drug', 'disease', 'surgery', 'procedure', 'stay')
),
totals AS (
    SELECT kind, cause_id, partner_id, CAST(COUNT(*) AS DOUBLE) AS onsets
    FROM clinical
    GROUP BY kind, cause_id, partner_id
),
meetings AS (
    SELECT
        a.cause_id AS drug_id, b.kind, b.cause_id, b.partner_id, COUNT(*) AS together,
        COUNT(*) FILTER (WHERE b.start_date <= a.start_date) AS preceded
    FROM clinical AS a
    JOIN clinical AS b ON b.person_id = a.person_id
    WHERE a.kind = 'drug'
        AND ABS(days_between(a.start_date, b.start_date)) <= :days
        AND (b.kind <> 'drug' OR b.cause_id <> a.cause_id)
    GROUP BY a.cause_id, b.kind, b.cause_id, b.partner_id
),
observed AS (
    SELECT SUM(days_between(start_date, end_date) + 1) AS days FROM work.period
)
SELECT
    m.drug_id, m.kind, m.cause_id, m.partner_id, m.preceded, drug.onsets AS courses,
    LEAST(m.together / drug.onsets, 1) AS share_of_drug,
    LEAST(m.together / other.onsets, 1) AS share_of_other,
    drug.onsets * other.onsets * (:days + 1) / observed.days AS by_chance
FROM meetings AS m
JOIN totals AS drug ON drug.kind = 'drug' AND drug.cause_id = m.drug_id
JOIN totals AS other ON other.kind = m.kind AND other.cause_id = m.cause_id AND other.partner_id = m.partner_id
CROSS JOIN observed
WHERE m.together >= 3 AND m.together >= :least_share * LEAST(drug.onsets, other.onsets)
