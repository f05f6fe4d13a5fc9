-- One pair's rows in a result table.
SELECT * FROM :source AS found WHERE drug_concept_id = :drug AND reaction_concept_id = :reaction
