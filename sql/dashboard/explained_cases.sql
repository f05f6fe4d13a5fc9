-- One patient's :matching cases with their explanations, the newest first.
SELECT scored.*, worded.explanation, worded.naranjo_score, worded.naranjo_band
FROM :matching AS scored
LEFT JOIN :explanations AS worded
    ON worded.person_id = :person AND worded.episode_id = scored.episode_id
    AND worded.drug_concept_id = scored.drug_concept_id
ORDER BY scored.event_date DESC, rounded(scored.probability, 6) DESC, scored.episode_id, scored.drug_concept_id
