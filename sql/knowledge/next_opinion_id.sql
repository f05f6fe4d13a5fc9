-- The id for the next opinion.
SELECT coalesce(max(opinion_id), 0) + 1 AS opinion_id FROM results.expert_opinion
