-- The time in which each person was observed, ending at death.
SELECT
    merged.person_id,
    merged.start_date,
    CASE WHEN subject.death_date < merged.end_date THEN subject.death_date ELSE merged.end_date END AS end_date,
    merged.derived
FROM :merged AS merged
JOIN work.subject AS subject ON subject.person_id = merged.person_id
WHERE subject.death_date IS NULL OR subject.death_date >= merged.start_date
