-- The forest's rows: each question's parts, with the day's features and the reaction that really occurred.
SELECT
    episode_id,
    drug_concept_id,
    part.reaction_concept_id,
    known.reaction_concept_id AS observed_concept_id,
    known.person_id,
    known.draw,
    known.regimen,
    known.age,
    known.female,
    part.causal_strength,
    part.correlation,
    part.effect_size,
    part.temporal
FROM work.credibility_part AS part
JOIN work.paper_case AS known USING (episode_id, drug_concept_id)
ORDER BY part.reaction_concept_id, episode_id, drug_concept_id
