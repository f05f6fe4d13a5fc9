-- The spells of joint use of the pairs in work.drug_pair.
SELECT
    'interaction' AS kind, o.cause_id, o.partner_id, o.person_id, o.start_date, o.end_date,
    LEAD(o.start_date) OVER (
        PARTITION BY o.cause_id, o.partner_id, o.person_id ORDER BY o.start_date
    ) AS next_start_date
FROM work.overlap AS o
JOIN work.drug_pair AS p ON p.cause_id = o.cause_id AND p.partner_id = o.partner_id
