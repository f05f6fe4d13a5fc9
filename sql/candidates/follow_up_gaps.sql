-- Each reaction's gap, widened to :days where this site codes it again at follow-up visits. Then a :share of its
-- records are repeats between the gap and :days, and these come :ratio times as often a day as in the next two
-- such spans. A repeat after a new dose may be a reaction to the next cycle, and does not count.
WITH coded AS (
    SELECT DISTINCT e.person_id, r.reaction_concept_id, e.start_date
    FROM work.event AS e
    JOIN work.reaction AS r ON r.concept_id = e.concept_id
    WHERE e.domain = 'condition' AND e.precision = 'day'
),
spaced AS (
    SELECT
        *, days_between(LAG(start_date) OVER (PARTITION BY person_id, reaction_concept_id ORDER BY start_date), start_date) AS days
    FROM coded
),
undosed AS (
    SELECT s.reaction_concept_id, COUNT(*) AS repeats
    FROM spaced AS s
    JOIN work.reaction_gap AS g ON g.reaction_concept_id = s.reaction_concept_id
    WHERE s.days > g.gap_days AND s.days <= :days AND NOT EXISTS (
        SELECT 1 FROM work.exposure AS x
        WHERE x.person_id = s.person_id AND days_between(x.start_date, s.start_date) BETWEEN 0 AND s.days - 1
    )
    GROUP BY s.reaction_concept_id
),
totals AS (
    SELECT reaction_concept_id, COUNT(*) AS records, COUNT(*) FILTER (WHERE days > :days AND days <= 3 * :days) AS later
    FROM spaced
    GROUP BY reaction_concept_id
)
SELECT
    g.reaction_concept_id,
    CAST(CASE
        WHEN u.repeats >= :least_repeats AND u.repeats >= :share * t.records
            AND u.repeats * 2 * :days >= :ratio * t.later * (:days - g.gap_days)
        THEN :days
        ELSE g.gap_days
    END AS INTEGER) AS gap_days
FROM work.reaction_gap AS g
LEFT JOIN undosed AS u ON u.reaction_concept_id = g.reaction_concept_id
LEFT JOIN totals AS t ON t.reaction_concept_id = g.reaction_concept_id
