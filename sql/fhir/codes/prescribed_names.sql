-- For each nameless drug code, the names of the drugs in most of the prescriptions that it was given under.
WITH given AS (
    SELECT DISTINCT
        nameless.vocabulary_id, nameless.concept_code, prescription.record_id, prescription.variant,
        prescription.code_id, prescription.medication_key
    FROM work.fhir_nameless AS nameless
    JOIN results.fhir_record AS dose ON dose.code_id = nameless.code_id
    JOIN results.fhir_record AS prescription
        ON prescription.row_key = dose.order_key AND prescription.variant = dose.variant
    WHERE dose.load_id >= :since_load AND NOT dose.superseded AND NOT prescription.superseded AND prescription.kind = 'fact'
),
medication AS NOT MATERIALIZED (
    SELECT row_key, variant, medication_key, code_id
    FROM results.fhir_record
    WHERE kind = 'medication' AND NOT superseded
),
named AS (
    SELECT given.vocabulary_id, given.concept_code, coding.concept_name, COUNT(DISTINCT given.record_id) AS votes
    FROM given
    LEFT JOIN medication AS product ON product.row_key = given.medication_key AND product.variant = given.variant
    LEFT JOIN medication AS ingredient
        ON ingredient.row_key = product.medication_key AND ingredient.variant = given.variant
    JOIN results.fhir_coding AS coding ON coding.code_id = COALESCE(ingredient.code_id, product.code_id, given.code_id)
    WHERE coding.preference = 0 AND coding.concept_name IS NOT NULL
    GROUP BY given.vocabulary_id, given.concept_code, coding.concept_name
),
total AS (
    SELECT vocabulary_id, concept_code, COUNT(DISTINCT record_id) AS prescriptions
    FROM given
    GROUP BY vocabulary_id, concept_code
)
SELECT named.vocabulary_id, named.concept_code, named.concept_name
FROM named
JOIN total ON total.vocabulary_id = named.vocabulary_id AND total.concept_code = named.concept_code
WHERE 2 * named.votes > total.prescriptions
