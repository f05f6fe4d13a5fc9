-- One row: how many staged person ids are already present, and how many of those describe someone else.
WITH compared AS (
    SELECT
        staged.person_id,
        coalesce(
            staged.year_of_birth <> present.year_of_birth
            OR staged.month_of_birth <> present.month_of_birth
            OR staged.day_of_birth <> present.day_of_birth
            OR nullif(staged.gender_concept_id, 0) <> nullif(present.gender_concept_id, 0),
            FALSE
        ) AS other_body,
        coalesce(staged.person_source_value <> present.person_source_value, FALSE) AS other_source,
        -- A source value that merely repeats the id says nothing of who this is.
        coalesce(
            staged.person_source_value = present.person_source_value
            AND staged.person_source_value <> CAST(staged.person_id AS TEXT),
            FALSE
        ) AS same_source
    FROM work.staged
    JOIN cdm.person AS present ON present.person_id = staged.person_id
),
per_person AS (
    -- An id may have several rows, and one that agrees is enough.
    SELECT
        bool_and(other_body OR other_source) AS changed,
        bool_and(other_body AND other_source) AS stranger,
        bool_or(same_source) AS same_source
    FROM compared
    GROUP BY person_id
)
SELECT
    count(*) AS shared,
    count(*) FILTER (WHERE changed) AS changed,
    count(*) FILTER (WHERE stranger) AS strangers,
    count(*) FILTER (WHERE changed AND same_source) AS vouched_for
FROM per_person
