-- Describes the wanted concepts. A name comes from the vocabulary, the data's own display text, the built-in
-- names, the commonest source concept, or at last the commonest source value.
WITH described AS (
    SELECT concept_id, 1 AS preference, concept_name, domain_id, vocabulary_id, concept_code
    FROM cdm.concept
    WHERE concept_id IN (SELECT concept_id FROM work.wanted_concept)
    UNION ALL
    SELECT concept_id, 2, concept_name, domain_id, vocabulary_id, concept_code FROM results.local_concept
),
best AS (
    SELECT
        *,
        row_number() OVER (PARTITION BY concept_id ORDER BY preference, stable_id(concept_name)) AS position
    FROM described
),
commonest AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY concept_id ORDER BY source_name IS NULL, records DESC, stable_id(code), stable_id(source_name)
        ) AS position
    FROM work.concept_source
),
joined AS (
    SELECT
        wanted.concept_id,
        coalesce(nullif(best.concept_name, ''), known.name, commonest.source_name) AS name,
        coalesce(best.concept_code, commonest.code) AS code,
        coalesce(best.domain_id, upper(left(wanted.domain, 1)) || substring(wanted.domain, 2)) AS domain,
        best.vocabulary_id,
        best.concept_code
    FROM work.wanted_concept AS wanted
    LEFT JOIN best ON best.concept_id = wanted.concept_id AND best.position = 1
    LEFT JOIN work.known_name AS known ON known.concept_id = wanted.concept_id
    LEFT JOIN commonest ON commonest.concept_id = wanted.concept_id AND commonest.position = 1
)
SELECT
    concept_id,
    CASE
        WHEN name IS NOT NULL THEN name
        -- A source value without digits is usually a name itself.
        WHEN code = translate(code, '0123456789', '') THEN code
        ELSE coalesce(domain || ' code ' || code, 'Code ' || code, 'Concept ' || CAST(concept_id AS TEXT))
    END AS name,
    domain,
    vocabulary_id,
    concept_code,
    concept_id < :first_local_id AS mapped,
    coalesce(name IS NOT NULL OR code = translate(code, '0123456789', ''), FALSE) AS named
FROM joined
