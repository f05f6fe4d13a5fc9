-- The last day of each drug exposure, and whether it is inferred. docs/reference/fhir.md lists the rules in order.
WITH stay AS (
    SELECT visit_occurrence_id, visit_concept_id IN (9201, 262) AS is_inpatient, visit_end_date
    FROM work.fhir_stay
    WHERE visit_concept_id IN (9201, 262, 9203) AND NOT is_open
),
drug AS (
    SELECT
        fact_id, person_id, variant, visit_occurrence_id, end_rule, date_precision,
        CASE WHEN end_rule = 'dispensed' THEN order_key END AS order_key,
        COALESCE(NULLIF(concept_id, 0), source_concept_id) AS drug_id,
        type_concept_id = 32838 AS is_prescription,
        CAST(start_at AS DATE) AS start_date,
        CAST(end_at AS DATE) AS end_date
    FROM work.fhir_fact
    WHERE cdm_table = 'drug_exposure'
),
renewed AS (
    SELECT
        *,
        LEAD(start_date) OVER same_drug AS next_start,
        -- An open prescription at the end of a chain shows that the earlier ones were renewals.
        end_rule = 'long-term' OR BOOL_OR(end_rule = 'active') OVER (
            PARTITION BY person_id, drug_id, is_prescription ORDER BY start_date DESC, fact_id DESC
        ) AS is_long_term
    FROM drug
    WINDOW same_drug AS (PARTITION BY person_id, drug_id, is_prescription ORDER BY start_date, fact_id)
),
ended AS (
    SELECT
        drug.fact_id, drug.variant, drug.order_key, drug.person_id, drug.start_date, period.death_date,
        drug.end_date IS NULL OR drug.end_rule IS NOT NULL OR COALESCE(drug.date_precision = 'stay', FALSE)
            AS end_inferred,
        CASE
            WHEN drug.end_date IS NOT NULL THEN drug.end_date
            WHEN drug.end_rule IS NULL THEN drug.start_date
            WHEN drug.end_rule = 'active' THEN GREATEST(period.end_date, drug.start_date + (:default_days - 1))
            WHEN drug.is_prescription AND drug.is_long_term
                AND days_between(drug.start_date, drug.next_start) BETWEEN 1 AND :renewal_days
                THEN drug.next_start - 1
            WHEN stay.visit_end_date >= drug.start_date
                AND (drug.end_rule IN ('dispensed', 'in hospital') OR (drug.end_rule = 'stay' AND stay.is_inpatient))
                THEN stay.visit_end_date
            ELSE drug.start_date + (:default_days - 1)
        END AS end_date
    FROM renewed AS drug
    JOIN work.fhir_period AS period ON period.person_id = drug.person_id
    LEFT JOIN stay ON stay.visit_occurrence_id = drug.visit_occurrence_id
),
as_ordered AS (
    SELECT
        ended.fact_id, ended.start_date, ended.death_date, ended.end_inferred,
        COALESCE(prescription.end_date, ended.end_date) AS end_date
    FROM ended
    LEFT JOIN ended AS prescription ON prescription.fact_id = XOR(ended.order_key, ended.variant)
        AND prescription.person_id = ended.person_id
)
SELECT
    fact_id,
    end_inferred,
    CASE
        WHEN end_inferred AND end_date > death_date THEN GREATEST(death_date, start_date)
        ELSE end_date
    END AS end_date
FROM as_ordered
