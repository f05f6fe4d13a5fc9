-- One row per episode of each person and concept in :records, with the record that dates it.
-- Records within the gap form a spell. Spells at visit after visit, or of a condition recoded by habit, were
-- carried forward and form one episode, except that a lab onset or an admission is always new.
WITH visit AS (
    SELECT
        person_id, visit_occurrence_id, inpatient,
        dense_rank() OVER (PARTITION BY person_id ORDER BY start_date) AS visit_number
    FROM work.visit
),
record AS (
    SELECT
        r.*, v.visit_number, COALESCE(v.inpatient, FALSE) AS inpatient,
        max(r.end_date) OVER (
            PARTITION BY r.person_id, r.concept_id ORDER BY r.start_date, r.end_date
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS reached
    FROM :records AS r
    LEFT JOIN visit AS v ON v.person_id = r.person_id AND v.visit_occurrence_id = r.visit_occurrence_id
),
numbered AS (
    SELECT
        *,
        sum(CASE WHEN start_date <= reached + CAST(gap_days AS INTEGER) THEN 0 ELSE 1 END)
            OVER (PARTITION BY person_id, concept_id ORDER BY start_date) AS spell
    FROM record
),
-- A spell is dated by the record that puts its onset soonest, so a lab value within a stay beats the stay's code.
spells AS (
    SELECT
        *,
        max(end_date) OVER whole AS spell_end,
        min(visit_number) OVER whole AS first_visit,
        max(visit_number) OVER whole AS last_visit,
        -- A stay's bill lists every chronic condition, whether it flared or not.
        bool_or(is_measured OR (inpatient AND NOT (is_habitual AND precision <> 'day'))) OVER whole AS is_fresh,
        row_number() OVER (
            PARTITION BY person_id, concept_id, spell
            ORDER BY
                CASE WHEN precision = 'day' THEN start_date ELSE end_date END,
                precision <> 'day', source_rank, start_date, source_id, visit_occurrence_id, end_date, is_habitual
        ) AS position
    FROM numbered
    WINDOW whole AS (PARTITION BY person_id, concept_id, spell)
),
spaced AS (
    SELECT
        *,
        first_visit - lag(last_visit) OVER (PARTITION BY person_id, concept_id ORDER BY spell) - 1 AS visits_missed
    FROM spells
    WHERE position = 1
),
-- A stretch survives two missed visits, but each costs as much as two repeats earn.
stretched AS (
    SELECT
        *,
        CASE WHEN visits_missed BETWEEN 1 AND 2 THEN 1 - 2 * visits_missed ELSE 1 END AS points,
        sum(CASE WHEN visits_missed <= 2 THEN 0 ELSE 1 END)
            OVER (PARTITION BY person_id, concept_id ORDER BY spell) AS stretch
    FROM spaced
),
judged AS (
    SELECT
        *,
        spell > 1 AND NOT is_fresh AND (
            is_habitual OR (
                COALESCE(visits_missed <= 2, FALSE)
                AND sum(points) OVER (PARTITION BY person_id, concept_id, stretch) >= :visits
            )
        ) AS is_carried
    FROM stretched
),
episodes AS (
    SELECT
        *,
        sum(CASE WHEN is_carried THEN 0 ELSE 1 END) OVER (PARTITION BY person_id, concept_id ORDER BY spell) AS episode
    FROM judged
),
ended AS (
    SELECT *, max(spell_end) OVER (PARTITION BY person_id, concept_id, episode) AS episode_end
    FROM episodes
)
SELECT
    person_id, concept_id, start_date, precision, source_table, source_id, visit_occurrence_id, inpatient,
    CASE WHEN precision = 'day' THEN episode_end ELSE end_date END AS end_date
FROM ended
WHERE NOT is_carried
