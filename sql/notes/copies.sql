-- For each patient whose notes changed, every mention that would be affirmed, and whether it is a copy.
-- It is one if its sentence is too long to recur by chance, or if it is carried on from note to note
-- and is more than a stock phrase.
WITH changed_patient AS (
    SELECT person_id FROM work.outdated_note
    UNION
    SELECT person_id FROM work.page_note WHERE unread
),
note AS (
    SELECT
        note_key,
        note_date,
        DENSE_RANK() OVER (PARTITION BY person_id ORDER BY note_date) AS day_number,
        ROW_NUMBER() OVER (PARTITION BY person_id ORDER BY note_date, note_datetime, note_id, note_key) AS position
    FROM work.page_note
    WHERE person_id IN (SELECT person_id FROM changed_patient) AND note_date IS NOT NULL
),
asserted AS (
    SELECT mention_id, note_key, person_id, concept_id,
        sentence_id, sentence_words, detailed, listed, passage_id, passage_words
    FROM results.mention
    WHERE person_id BETWEEN :first AND :last AND (affirmed OR copied_forward)
    UNION ALL
    SELECT mention_id, note_key, person_id, concept_id,
        sentence_id, sentence_words, detailed, listed, passage_id, passage_words
    FROM work.found_mention
    WHERE NOT (negated OR historical OR hypothetical OR other_person OR allergy)
),
repeated AS (
    SELECT
        a.*,
        n.note_date,
        n.day_number,
        MAX(n.note_date) OVER earlier_sentences AS sentence_date,
        MAX(n.day_number) OVER earlier_sentences AS sentence_day_number,
        MAX(n.day_number) OVER earlier_passages AS passage_day_number
    FROM asserted AS a
    JOIN note AS n ON n.note_key = a.note_key
    WINDOW
        earlier_sentences AS (
            PARTITION BY a.person_id, a.concept_id, a.sentence_id
            ORDER BY n.position RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ),
        earlier_passages AS (
            PARTITION BY a.person_id, a.concept_id, a.passage_id
            ORDER BY n.position RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
)
SELECT
    mention_id,
    COALESCE(
        (sentence_date IS NOT NULL AND sentence_words >= :unique_words)
        OR (
            (day_number - sentence_day_number <= 1 OR days_between(sentence_date, note_date) <= :recent_days)
            AND (listed OR sentence_words >= :distinctive_words OR (detailed AND sentence_words >= :detailed_words))
        )
        OR (day_number - passage_day_number <= 1 AND passage_words >= :unique_words),
        FALSE
    ) AS copied_forward
FROM repeated
