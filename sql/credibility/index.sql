-- Each case's credibility index, the weighted mean of its parts, beside those parts.
SELECT
    episode_id,
    drug_concept_id,
    LEAST(rounded(
        :causal_strength * causal_strength + :correlation * correlation
        + :effect_size * effect_size + :temporal * temporal,
        9
    ), 1) AS credibility,
    causal_strength,
    correlation,
    effect_size,
    temporal,
    lab_concept_id,
    lab_slope
FROM work.credibility_part
