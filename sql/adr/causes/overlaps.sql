-- Each spell in which a patient took two drugs at once, the lower id first.
SELECT
    a.cause_id, b.cause_id AS partner_id, a.person_id,
    GREATEST(a.start_date, b.start_date) AS start_date, LEAST(a.end_date, b.end_date) AS end_date
FROM work.onset AS a
JOIN work.onset AS b ON b.person_id = a.person_id
WHERE a.kind = 'drug' AND b.kind = 'drug' AND a.cause_id < b.cause_id
    AND a.start_date <= b.end_date AND b.start_date <= a.end_date
