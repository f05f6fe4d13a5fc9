-- For each episode and reaction in :cases, the patient's current disease that explains most of the reaction.
WITH current_disease AS MATERIALIZED (
    SELECT asked.episode_id, asked.reaction_concept_id, disease.parent_id
    FROM (SELECT DISTINCT episode_id, person_id, event_date, reaction_concept_id FROM :cases) AS asked
    JOIN work.day_record AS record ON record.person_id = asked.person_id AND record.record_date = asked.event_date
    JOIN work.record_parent AS disease ON disease.record_id = record.record_id AND NOT disease.is_drug
),

rival AS (
    SELECT
        episode_id, reaction_concept_id, parent_id, explained,
        ROW_NUMBER() OVER (PARTITION BY episode_id, reaction_concept_id ORDER BY explained DESC, parent_id) AS place
    FROM current_disease
    JOIN work.arc AS arc USING (parent_id, reaction_concept_id)
    WHERE NOT arc.is_drug AND arc.explained > 0
)

SELECT episode_id, reaction_concept_id, parent_id AS disease_concept_id, explained FROM rival WHERE place = 1
