-- One page of the :matching cases, with the standing of their pairs. Only narrow rows are sorted.
WITH page AS (
    SELECT
        episode_id, drug_concept_id, event_date,
        CASE WHEN :ranking = 'newest' THEN event_date END AS recency,
        rounded(CASE WHEN :ranking = 'doubt' THEN abs(probability - 0.5) ELSE -probability END, 6) AS place
    FROM :matching AS listed
    ORDER BY recency DESC, place, event_date DESC, episode_id, drug_concept_id
    LIMIT :most OFFSET :skipped
)
SELECT
    scored.*,
    episode.precision,
    coalesce(pair.is_signal, FALSE) AS is_signal,
    coalesce(pair.listed, FALSE) AS listed,
    judged.episode_id IS NOT NULL AS reviewed
FROM page
JOIN results.adr_case AS scored ON scored.episode_id = page.episode_id AND scored.drug_concept_id = page.drug_concept_id
JOIN results.adr_episode AS episode ON episode.episode_id = page.episode_id
LEFT JOIN results.adr_signal AS pair
    ON pair.drug_concept_id = scored.drug_concept_id AND pair.reaction_concept_id = scored.reaction_concept_id
LEFT JOIN :reviewed AS judged ON judged.episode_id = page.episode_id AND judged.drug_concept_id = page.drug_concept_id
ORDER BY page.recency DESC, page.place, page.event_date DESC, page.episode_id, page.drug_concept_id
