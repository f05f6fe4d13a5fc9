-- The rows of adr_arc.
SELECT
    :run_id AS run_id,
    arc.reaction_concept_id,
    reaction.name AS reaction_name,
    arc.parent_id AS parent_concept_id,
    parent.name AS parent_name,
    CASE WHEN arc.is_drug THEN 'drug' ELSE 'disease' END AS parent_kind,
    arc.strength,
    arc.r_hat,
    arc.converged,
    arc.slot,
    arc.in_network,
    arc.chi_square,
    arc.p_value,
    arc.joint_records,
    arc.parent_records,
    arc.reaction_records,
    arc.records
FROM work.arc AS arc
LEFT JOIN work.concept AS reaction ON reaction.concept_id = arc.reaction_concept_id
LEFT JOIN work.concept AS parent ON parent.concept_id = arc.parent_id
WHERE arc.slot IS NOT NULL
