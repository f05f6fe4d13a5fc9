-- One page of the :matching cases.
SELECT *
FROM :matching AS scored
ORDER BY
    CASE WHEN :ranking = 'newest' THEN event_date END DESC,
    rounded(CASE WHEN :ranking = 'doubt' THEN abs(probability - 0.5) ELSE -probability END, 6),
    event_date DESC, episode_id, drug_concept_id
LIMIT :most OFFSET :skipped
