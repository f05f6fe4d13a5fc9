-- For each reaction, how many of :records from :first to :last show each pattern of its possible parents (bit `slot` of
-- `pattern`), and in how many the reaction began. The pattern with no parent is left to subtraction.
WITH possible AS (
    SELECT reaction_concept_id, parent_id, is_drug, CAST(POWER(2, slot) AS INTEGER) AS flag
    FROM work.association
    WHERE slot IS NOT NULL
),

record_pattern AS (
    SELECT possible.reaction_concept_id, parent.record_id, BIT_OR(possible.flag) AS pattern
    FROM :records AS record
    JOIN work.record_parent AS parent ON parent.record_id = record.record_id
    JOIN possible ON possible.parent_id = parent.parent_id AND possible.is_drug = parent.is_drug
    WHERE record.record_id BETWEEN :first AND :last
    GROUP BY possible.reaction_concept_id, parent.record_id
)

SELECT shown.reaction_concept_id, shown.pattern, COUNT(*) AS records, COUNT(reaction.record_id) AS cases
FROM record_pattern AS shown
LEFT JOIN (SELECT * FROM work.record_reaction WHERE record_id BETWEEN :first AND :last) AS reaction
    ON reaction.record_id = shown.record_id AND reaction.reaction_concept_id = shown.reaction_concept_id
GROUP BY shown.reaction_concept_id, shown.pattern
