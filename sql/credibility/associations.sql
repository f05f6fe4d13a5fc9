-- The two-by-two table and Pearson's chi-square of each drug or disease that goes with a reaction more
-- often than chance in :records. `slot` numbers, from 0, the strongest of each kind: the possible parents.
WITH total AS (
    SELECT COUNT(*) AS records FROM :records
),

reacted AS (
    SELECT record.record_id, record.person_id, reaction.reaction_concept_id
    FROM :records AS record
    JOIN work.record_reaction AS reaction ON reaction.record_id = record.record_id
),

per_reaction AS (
    SELECT reaction_concept_id, COUNT(*) AS reaction_records FROM reacted GROUP BY reaction_concept_id
),

per_parent AS (
    SELECT parent.parent_id, parent.is_drug, COUNT(*) AS parent_records
    FROM :records AS record
    JOIN work.record_parent AS parent ON parent.record_id = record.record_id
    GROUP BY parent.parent_id, parent.is_drug
),

together AS (
    SELECT reacted.reaction_concept_id, parent.parent_id, parent.is_drug, COUNT(*) AS joint_records
    FROM reacted
    JOIN work.record_parent AS parent ON parent.record_id = reacted.record_id
    GROUP BY reacted.reaction_concept_id, parent.parent_id, parent.is_drug
    HAVING COUNT(DISTINCT reacted.person_id) >= :min_patients
),

tested AS (
    SELECT
        reaction_concept_id, parent_id, is_drug, joint_records, parent_records, reaction_records, records,
        rounded(
            records * POWER(CAST(joint_records * records - parent_records * reaction_records AS DOUBLE), 2)
            / NULLIF(parent_records * (records - parent_records), 0)
            / NULLIF(reaction_records * (records - reaction_records), 0),
            6
        ) AS chi_square
    FROM together
    JOIN per_parent USING (parent_id, is_drug)
    JOIN per_reaction USING (reaction_concept_id)
    CROSS JOIN total
    WHERE joint_records * records > parent_records * reaction_records AND parent_id <> reaction_concept_id
),

screened AS (
    SELECT
        *,
        chi_square >= :min_chi_square
        AND ROW_NUMBER() OVER (PARTITION BY reaction_concept_id, is_drug ORDER BY chi_square DESC, parent_id)
        <= CASE WHEN is_drug THEN :max_drugs ELSE :max_diseases END AS possible
    FROM tested
)

SELECT
    reaction_concept_id, parent_id, is_drug, joint_records, parent_records, reaction_records, records, chi_square,
    CASE WHEN possible THEN
        ROW_NUMBER() OVER (PARTITION BY reaction_concept_id, possible ORDER BY is_drug, parent_id) - 1
    END AS slot
FROM screened
