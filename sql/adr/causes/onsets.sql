-- Each time that a possible cause began in a patient. A cause that does not end has no end_date.
-- Age counts from birth, the calendar from :epoch, and the season from each 1 January.
-- The records of a recoded disease that may not be onsets are a cause of their own, with partner_id 1.
-- If it :has_model already, no patient's onsets depend on the episodes of others.
WITH new_years AS (
    SELECT DISTINCT CAST(DATE_TRUNC('year', event_date) AS DATE) AS start_date FROM work.reaction_episode
    UNION
    SELECT CAST(DATE_TRUNC('year', end_date) AS DATE) FROM work.reaction_episode WHERE :has_model
),
onsets AS (
    SELECT 'drug' AS kind, ingredient_id AS cause_id, CAST(0 AS BIGINT) AS partner_id, person_id, start_date, end_date
    FROM :cycles AS cycles
    UNION ALL
    SELECT
        'disease', d.concept_id, CASE WHEN d.repeated AND r.concept_id IS NOT NULL THEN 1 ELSE 0 END,
        d.person_id, d.start_date, CAST(NULL AS DATE)
    FROM work.diagnosis_day AS d
    LEFT JOIN work.recoded_disease AS r ON r.concept_id = d.concept_id
    UNION ALL
    SELECT 'procedure', concept_id, 0, person_id, start_date, end_date FROM work.procedure
    UNION ALL
    SELECT 'surgery', 0, 0, person_id, start_date, end_date FROM work.procedure WHERE is_surgery
    UNION ALL
    SELECT 'stay', 0, 0, person_id, start_date, MAX(end_date) OVER (PARTITION BY person_id ORDER BY start_date)
    FROM work.visit
    WHERE inpatient
    UNION ALL
    SELECT 'test', stable_id(lab), 0, person_id, start_date, start_date
    FROM (SELECT DISTINCT lab, person_id, start_date FROM work.lab_value) AS draws
    WHERE :has_model OR EXISTS (SELECT 1 FROM work.reaction_episode WHERE source_table = 'measurement')
    UNION ALL
    SELECT 'age', 0, 0, person_id, birth_date, NULL FROM work.subject WHERE birth_date IS NOT NULL
    UNION ALL
    SELECT 'calendar', 0, 0, person_id, :epoch, NULL FROM work.subject
    UNION ALL
    SELECT 'season', 0, 0, p.person_id, y.start_date, y.start_date + 365
    FROM work.period AS p
    JOIN new_years AS y ON y.start_date BETWEEN p.start_date - 365 AND p.end_date
)
SELECT
    kind, cause_id, partner_id, person_id, start_date, MAX(end_date) AS end_date,
    LEAD(start_date) OVER (PARTITION BY kind, cause_id, partner_id, person_id ORDER BY start_date) AS next_start_date
FROM onsets
GROUP BY kind, cause_id, partner_id, person_id, start_date
