-- Each event, and whether it is an observation whose answer denies it or affirms nothing: by a concept, in words
-- or as the number 0. Such an answer in words alone is given the concept No or Unknown.
SELECT
    e.*,
    e.domain = 'observation' AND (
        coded.concept_id IS NOT NULL
        OR worded.observation_id IS NOT NULL
        OR COALESCE(e.value_as_concept_id, 0) IN :denial_ids
        OR COALESCE(e.value_as_number, 1) = 0
    ) AS is_denial,
    COALESCE(NULLIF(e.value_as_concept_id, 0), worded.concept_id) AS answer_concept_id
FROM work.event AS e
LEFT JOIN (
    SELECT concept_id
    FROM work.concept
    WHERE replace(lower(name), ' (qualifier value)', '') IN :answers OR lower(concept_code) IN :answers
) AS coded ON coded.concept_id = e.value_as_concept_id
LEFT JOIN (
    SELECT observation_id, person_id, max(CASE WHEN answer IN :denying THEN :no ELSE :unknown END) AS concept_id
    FROM (
        SELECT observation_id, person_id, lower(trim(coalesce(value_as_string, value_source_value), ' .')) AS answer
        FROM cdm.observation
    ) AS given
    WHERE answer IN :answers
    GROUP BY observation_id, person_id
) AS worded
    ON worded.observation_id = CASE WHEN e.domain = 'observation' THEN e.source_id END
    AND worded.person_id = e.person_id
