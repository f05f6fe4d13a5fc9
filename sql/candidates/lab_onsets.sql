-- Each run of abnormal results under each rule, from its first result to its last, and whether it is new:
-- whether a normal result came shortly before. Results between normal and abnormal neither open nor close a run.
WITH result AS (
    SELECT v.*, r.rule, r.reaction_concept_id, r.test, r.threshold, r.normal, r.within_hours
    FROM work.lab_value AS v
    JOIN work.lab_rule AS r ON r.lab = v.lab
    WHERE v.plausible
),
level AS (
    SELECT
        person_id, rule, reaction_concept_id, source_table, source_id, visit_occurrence_id, start_date, hour,
        test, threshold, normal,
        rounded(CASE WHEN test = 'times_upper_limit' THEN value / upper_limit ELSE value END, 6) AS value
    FROM result
    WHERE test IN ('above', 'below', 'times_upper_limit')
),
rise AS (
    SELECT
        r.person_id, r.rule, r.reaction_concept_id, r.source_table, r.source_id, r.visit_occurrence_id, r.start_date,
        r.hour, r.test, r.threshold, r.normal, r.value, min(b.value) AS baseline
    FROM result AS r
    LEFT JOIN work.lab_value AS b
        ON b.person_id = r.person_id AND b.lab = r.lab AND b.plausible
        AND b.hour < r.hour AND b.hour >= r.hour - r.within_hours - 1e-6
    WHERE r.test IN ('rises_by', 'rises_times')
    GROUP BY
        r.person_id, r.rule, r.reaction_concept_id, r.source_table, r.source_id, r.visit_occurrence_id, r.start_date,
        r.hour, r.test, r.threshold, r.normal, r.value
),
judged AS (
    SELECT
        person_id, rule, reaction_concept_id, source_table, source_id, visit_occurrence_id, start_date, hour,
        CASE
            WHEN test = 'below' THEN CASE WHEN value < threshold THEN 1 WHEN value >= normal THEN 0 END
            WHEN value > threshold OR (test = 'times_upper_limit' AND value = threshold) THEN 1
            WHEN value <= normal THEN 0
        END AS abnormal
    FROM level
    UNION ALL
    SELECT
        person_id, rule, reaction_concept_id, source_table, source_id, visit_occurrence_id, start_date, hour,
        CASE
            WHEN rounded(baseline, 6) >= normal THEN NULL
            WHEN test = 'rises_by' AND rounded(value - baseline, 6) >= threshold THEN 1
            WHEN test = 'rises_times' AND rounded(value - threshold * baseline, 6) >= 0 THEN 1
            ELSE 0
        END
    FROM rise
),
-- Of results at one time the abnormal come first, so a normal one beside them is no baseline.
sequenced AS (
    SELECT
        *,
        sum(1 - abnormal) OVER (PARTITION BY person_id, rule ORDER BY hour, abnormal DESC) AS run,
        max(CASE WHEN abnormal = 0 THEN start_date END)
            OVER (PARTITION BY person_id, rule ORDER BY hour, abnormal DESC) AS last_normal_date
    FROM judged
    WHERE abnormal IS NOT NULL
),
runs AS (
    SELECT
        *,
        max(start_date) OVER (PARTITION BY person_id, rule, run) AS end_date,
        row_number() OVER (PARTITION BY person_id, rule, run ORDER BY hour, source_id, visit_occurrence_id) AS position
    FROM sequenced
    WHERE abnormal = 1
)
SELECT
    person_id, reaction_concept_id, start_date, end_date, source_table, source_id, visit_occurrence_id,
    COALESCE(start_date <= last_normal_date + :baseline_days, FALSE) AS is_new
FROM runs
WHERE position = 1
