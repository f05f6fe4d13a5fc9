-- The episodes to learn from: those under observation, and dated to the day or to a stay's admission.
-- A reaction that is over :ratio times as frequent on the day of admission as on the next is a reason for
-- admission. Its episodes of that day are not time in hospital, and came before that day's drugs.
WITH admissions AS (
    SELECT DISTINCT person_id, start_date FROM work.visit WHERE inpatient
),
records AS (
    SELECT e.episode_id, COUNT(DISTINCT r.start_date) AS recorded_days
    FROM work.reaction_episode AS e
    JOIN work.reaction_record AS r ON r.person_id = e.person_id AND r.concept_id = e.reaction_concept_id
    WHERE e.precision = 'day' AND r.start_date BETWEEN e.event_date AND e.end_date
    GROUP BY e.episode_id
),
episodes AS (
    SELECT
        e.episode_id, e.reaction_concept_id, e.person_id, e.event_date, e.source_table, e.precision = 'day' AS dated,
        e.end_date + CAST(g.gap_days AS INTEGER) AS merges_until, COALESCE(r.recorded_days, 1) AS recorded_days,
        today.person_id IS NOT NULL AS on_admission, yesterday.person_id IS NOT NULL AS on_next_day
    FROM work.reaction_episode AS e
    JOIN work.reaction_gap AS g ON g.reaction_concept_id = e.reaction_concept_id
    JOIN work.period AS p ON p.person_id = e.person_id
    LEFT JOIN records AS r ON r.episode_id = e.episode_id
    LEFT JOIN admissions AS today ON today.person_id = e.person_id AND today.start_date = e.event_date
    LEFT JOIN admissions AS yesterday ON yesterday.person_id = e.person_id AND yesterday.start_date = e.event_date - 1
    WHERE e.precision IN ('day', 'stay') AND e.event_date BETWEEN p.start_date AND p.end_date
),
reactions AS (
    SELECT
        reaction_concept_id,
        COUNT(*) FILTER (WHERE dated AND on_admission) + :ratio
            > :ratio * COUNT(*) FILTER (WHERE dated AND on_next_day) AS admits
    FROM episodes
    GROUP BY reaction_concept_id
)
SELECT
    e.episode_id, e.reaction_concept_id, e.person_id, e.event_date, e.merges_until, e.recorded_days,
    e.dated AND NOT (e.on_admission AND r.admits) AS exact,
    NOT e.dated OR NOT r.admits AS of_stay,
    e.source_table = 'measurement' AS from_lab
FROM episodes AS e
JOIN reactions AS r ON r.reaction_concept_id = e.reaction_concept_id
