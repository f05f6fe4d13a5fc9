-- Those of :cases that pass a filter. :reviewed holds the cases that have an opinion.
SELECT scored.episode_id, scored.drug_concept_id, scored.event_date, scored.probability
FROM :cases AS scored
WHERE scored.run_id = :run_id
    AND (:person IS NULL OR scored.person_id = :person)
    AND (:drug IS NULL OR scored.drug_concept_id = :drug)
    AND (:reaction IS NULL OR scored.reaction_concept_id = :reaction)
    AND scored.probability >= :least_probability
    AND ((:every_pair AND NOT :unlisted) OR (scored.drug_concept_id, scored.reaction_concept_id) IN (
        SELECT drug_concept_id, reaction_concept_id
        FROM results.all_adr_signal
        WHERE run_id = :run_id AND (:every_pair OR is_signal) AND NOT (:unlisted AND listed)
    ))
    AND NOT (:unreviewed AND (scored.episode_id, scored.drug_concept_id) IN (
        SELECT episode_id, drug_concept_id FROM :reviewed AS judged
    ))
