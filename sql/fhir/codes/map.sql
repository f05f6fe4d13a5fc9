-- For each concept in work.fhir_code, the standard concepts of its best coding: the first that has any.
-- Epic spreads one fact over several codings. So a product beats its ingredients, which otherwise all count,
-- and a condition is each of its codes in the best vocabulary.
WITH sourced AS (
    SELECT
        code.code_id, code.preference, concept.concept_id, concept.standard_concept,
        code.domain_id = 'Drug' AND code.vocabulary_id = 'RxNorm' AND concept.concept_class_id IN (
            'Ingredient', 'Precise Ingredient', 'Clinical Drug Comp'
        ) AS is_ingredient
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
    SELECT code_id, preference, MIN(concept_id) AS concept_id, BOOL_OR(is_ingredient) AS is_ingredient
    FROM sourced
    GROUP BY code_id, preference
),
mapped_value AS (
    SELECT code_id, preference, MIN(concept_id) AS concept_id
    FROM mapping
    WHERE relationship_id = 'Maps to value'
    GROUP BY code_id, preference
),
looked_up AS (
    SELECT
        code.*,
        source_concept.concept_id AS source_concept_id,
        COALESCE(source_concept.is_ingredient, FALSE) AS is_ingredient,
        COALESCE(target.concept_id, code.known_concept_id) AS concept_id,
        MIN(code.preference) OVER (PARTITION BY code.code_id, code.vocabulary_id) AS vocabulary_preference
    FROM work.fhir_code AS code
    LEFT JOIN source_concept
        ON source_concept.code_id = code.code_id AND source_concept.preference = code.preference
    LEFT JOIN target ON target.code_id = code.code_id AND target.preference = code.preference
),
ranked AS (
    SELECT
        *,
        RANK() OVER (
            PARTITION BY code_id
            ORDER BY
                concept_id IS NULL, source_concept_id IS NULL, vocabulary_preference, is_ingredient,
                CASE
                    WHEN is_ingredient THEN vocabulary_preference
                    -- An unmapped code without a display of its own would only repeat the first one's name.
                    WHEN domain_id = 'Condition' AND (concept_id IS NOT NULL OR name_preference = 0)
                        THEN vocabulary_preference
                    ELSE preference
                END
        ) AS standing
    FROM looked_up
),
chosen AS (
    SELECT
        *,
        ROW_NUMBER() OVER (
            PARTITION BY code_id, COALESCE(concept_id, local_concept_id(vocabulary_id, concept_code))
            ORDER BY preference
        ) AS repeat_number
    FROM ranked
    WHERE standing = 1
),
target_domain AS (
    SELECT concept_id, MIN(domain_id) AS domain_id
    FROM cdm.concept
    WHERE concept_id IN (SELECT concept_id FROM target)
    GROUP BY concept_id
)
SELECT
    chosen.code_id,
    ROW_NUMBER() OVER (PARTITION BY chosen.code_id ORDER BY chosen.preference, chosen.concept_id) - 1 AS target,
    chosen.domain_id AS written_domain_id,
    COALESCE(target_domain.domain_id, chosen.domain_id) AS domain_id,
    chosen.vocabulary_id,
    chosen.concept_code AS source_value,
    COALESCE(
        chosen.source_concept_id,
        chosen.known_concept_id,
        local_concept_id(chosen.vocabulary_id, chosen.concept_code)
    ) AS source_concept_id,
    COALESCE(chosen.source_concept_id, chosen.known_concept_id) IS NULL AS is_local,
    COALESCE(chosen.concept_id, 0) AS concept_id,
    mapped_value.concept_id AS value_concept_id
FROM chosen
LEFT JOIN target_domain ON target_domain.concept_id = chosen.concept_id
LEFT JOIN mapped_value
    ON mapped_value.code_id = chosen.code_id AND mapped_value.preference = chosen.preference
WHERE chosen.repeat_number = 1
