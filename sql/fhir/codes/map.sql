-- For each concept in work.fhir_code, the standard concepts of its best coding: the first that has any.
WITH sourced AS (
    SELECT code.code_id, code.preference, concept.concept_id, concept.standard_concept, concept.domain_id
    FROM work.fhir_code AS code
    JOIN cdm.concept AS concept
        ON concept.vocabulary_id = code.vocabulary_id AND concept.concept_code = code.concept_code
),
mapping AS (
    SELECT sourced.code_id, sourced.preference, link.relationship_id, link.concept_id_2 AS concept_id
    FROM sourced
    JOIN cdm.concept_relationship AS link ON link.concept_id_1 = sourced.concept_id
    WHERE link.relationship_id IN ('Maps to', 'Maps to value') AND COALESCE(link.invalid_reason, '') = ''
),
target AS (
    SELECT code_id, preference, concept_id FROM mapping WHERE relationship_id = 'Maps to'
    UNION
    -- A cut-down vocabulary may lack the rows that map standard concepts to themselves.
    SELECT code_id, preference, concept_id FROM sourced WHERE standard_concept = 'S'
    UNION
    SELECT code.code_id, code.preference, site.target_concept_id
    FROM work.fhir_code AS code
    JOIN cdm.source_to_concept_map AS site
        ON site.source_vocabulary_id = code.vocabulary_id AND site.source_code = code.concept_code
    WHERE site.target_concept_id <> 0 AND COALESCE(site.invalid_reason, '') = ''
),
source_concept AS (
    SELECT code_id, preference, MIN(concept_id) AS concept_id FROM sourced GROUP BY code_id, preference
),
mapped_value AS (
    SELECT code_id, preference, MIN(concept_id) AS concept_id
    FROM mapping
    WHERE relationship_id = 'Maps to value'
    GROUP BY code_id, preference
),
candidate AS (
    SELECT
        code.*,
        source_concept.concept_id AS source_concept_id,
        COALESCE(target.concept_id, code.known_concept_id) AS concept_id,
        RANK() OVER (
            PARTITION BY code.code_id
            ORDER BY
                COALESCE(target.concept_id, code.known_concept_id) IS NULL,
                source_concept.concept_id IS NULL,
                code.preference
        ) AS standing
    FROM work.fhir_code AS code
    LEFT JOIN source_concept
        ON source_concept.code_id = code.code_id AND source_concept.preference = code.preference
    LEFT JOIN target ON target.code_id = code.code_id AND target.preference = code.preference
),
target_domain AS (
    SELECT concept_id, MIN(domain_id) AS domain_id
    FROM cdm.concept
    WHERE concept_id IN (SELECT concept_id FROM target)
    GROUP BY concept_id
)
SELECT
    candidate.code_id,
    ROW_NUMBER() OVER (PARTITION BY candidate.code_id ORDER BY candidate.concept_id) - 1 AS target,
    candidate.domain_id AS written_domain_id,
    COALESCE(target_domain.domain_id, candidate.domain_id) AS domain_id,
    candidate.vocabulary_id,
    candidate.concept_code AS source_value,
    COALESCE(
        candidate.source_concept_id,
        candidate.known_concept_id,
        local_concept_id(candidate.vocabulary_id, candidate.concept_code)
    ) AS source_concept_id,
    COALESCE(candidate.source_concept_id, candidate.known_concept_id) IS NULL AS is_local,
    COALESCE(candidate.concept_id, 0) AS concept_id,
    mapped_value.concept_id AS value_concept_id
FROM candidate
LEFT JOIN target_domain ON target_domain.concept_id = candidate.concept_id
LEFT JOIN mapped_value
    ON mapped_value.code_id = candidate.code_id AND mapped_value.preference = candidate.preference
WHERE candidate.standing = 1
