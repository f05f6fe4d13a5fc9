-- The forest's masses for each case. What the credibility index and :reliability withhold is ignorance,
-- and so is everything for a reaction that had no forest.
SELECT
    known.episode_id,
    known.drug_concept_id,
    known.reaction_concept_id,
    known.fold,
    COALESCE(:reliability * scored.credibility * forest.forest_probability, 0) AS m_causes,
    COALESCE(:reliability * scored.credibility * (1 - forest.forest_probability), 0) AS m_not
FROM work.paper_case AS known
JOIN work.credibility AS scored USING (episode_id, drug_concept_id)
JOIN work.forest_case AS forest USING (episode_id, drug_concept_id)
