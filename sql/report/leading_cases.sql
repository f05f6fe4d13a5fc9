-- The likeliest cases, signals first. Each pair's best case comes before any pair's second.
WITH ranked AS (
    SELECT
        scored.episode_id, scored.drug_concept_id, scored.belief, scored.plausibility, scored.credibility,
        rounded(scored.probability, 6) AS probability,
        coalesce(pair.is_signal, FALSE) AS is_signal,
        row_number() OVER (
            PARTITION BY scored.drug_concept_id, scored.reaction_concept_id
            ORDER BY rounded(scored.probability, 6) DESC, scored.episode_id
        ) AS place
    FROM results.all_adr_case AS scored
    LEFT JOIN results.all_adr_signal AS pair
        ON pair.run_id = scored.run_id AND pair.drug_concept_id = scored.drug_concept_id
        AND pair.reaction_concept_id = scored.reaction_concept_id
    WHERE scored.run_id = :run_id AND scored.probability >= :least_probability
),
chosen AS (
    SELECT * FROM ranked
    WHERE place <= :per_pair
    ORDER BY is_signal DESC, place, probability DESC, episode_id, drug_concept_id
    LIMIT :most
)
SELECT worded.*, chosen.belief, chosen.plausibility, chosen.credibility, chosen.is_signal
FROM chosen
JOIN :explanations AS worded ON worded.episode_id = chosen.episode_id AND worded.drug_concept_id = chosen.drug_concept_id
ORDER BY chosen.is_signal DESC, chosen.probability DESC, chosen.episode_id, chosen.drug_concept_id
