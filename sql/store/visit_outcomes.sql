-- Cells for how each visit ended: length of stay, death, and readmission. Stays that overlap, or follow on the day
-- of discharge, are transfers within one of the :spells in hospital, and readmission counts from that spell's end.
-- It is 0 only for someone who was alive and observed for the whole 30 days.
WITH visit AS (
    SELECT
        r.row_id, r.person_id, r.index_date AS start_date, r.end_date, r.inpatient, s.death_date,
        r.inpatient AND r.end_inferred AS is_open
    FROM work.store_row AS r
    JOIN work.subject AS s ON s.person_id = r.person_id
),
spell AS (
    SELECT
        person_id, start_date, end_date,
        lead(start_date) OVER (PARTITION BY person_id ORDER BY start_date) AS next_admission
    FROM :spells AS merged
),
follow_up AS (
    SELECT
        v.row_id,
        COALESCE(spell.next_admission <= spell.end_date + 30, FALSE) AS readmitted,
        p.person_id IS NOT NULL AND COALESCE(v.death_date > spell.end_date + 30, TRUE) AND NOT v.is_open AS followed
    FROM visit AS v
    JOIN spell ON spell.person_id = v.person_id AND v.start_date BETWEEN spell.start_date AND spell.end_date
    LEFT JOIN work.period AS p
        ON p.person_id = v.person_id AND p.start_date <= spell.end_date AND p.end_date >= spell.end_date + 30
    WHERE v.inpatient
),
cell AS (
    SELECT row_id, 'length_of_stay' AS statistic, days_between(start_date, end_date) AS value
    FROM visit
    WHERE NOT is_open
    UNION ALL
    SELECT row_id, 'died_in_visit', 1 FROM visit WHERE death_date BETWEEN start_date AND end_date
    UNION ALL
    SELECT row_id, 'readmitted', CASE WHEN readmitted THEN 1 ELSE 0 END FROM follow_up WHERE readmitted OR followed
)
SELECT row_id, 0 AS window_id, 'outcome' AS domain, 0 AS concept_id, 0 AS value_concept_id, statistic, value
FROM cell
