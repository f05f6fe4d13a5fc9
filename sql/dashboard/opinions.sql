-- The opinions on one case or, with no :episode_id, on one pair. The newest comes first.
SELECT opinion_id, author, opinion_date, support, reliability, comment
FROM results.expert_opinion
WHERE (drug_concept_id = :drug OR lower(drug_name) = lower(:drug_name))
    AND CASE
        WHEN :episode_id IS NULL
            THEN episode_id IS NULL AND (reaction_concept_id = :reaction OR lower(reaction_name) = lower(:reaction_name))
        ELSE episode_id = :episode_id
    END
ORDER BY opinion_date DESC, opinion_id DESC
