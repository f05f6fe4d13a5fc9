-- For each episode and reaction in :cases, the patient's current disease that goes with the reaction most
-- strongly: its p-value, and the share of the reaction among those with the disease that is in excess.
WITH rival AS (
    SELECT
        asked.episode_id,
        asked.reaction_concept_id,
        arc.parent_id AS disease_concept_id,
        arc.p_value,
        1 - CAST((arc.reaction_records - arc.joint_records) * arc.parent_records AS DOUBLE)
            / ((arc.records - arc.parent_records) * arc.joint_records) AS excess,
        ROW_NUMBER() OVER (
            PARTITION BY asked.episode_id, asked.reaction_concept_id ORDER BY arc.chi_square DESC, arc.parent_id
        ) AS place
    FROM (SELECT DISTINCT episode_id, person_id, event_date, reaction_concept_id FROM :cases) AS asked
    JOIN work.day_record AS record ON record.person_id = asked.person_id AND record.record_date = asked.event_date
    JOIN work.record_parent AS disease ON disease.record_id = record.record_id AND NOT disease.is_drug
    JOIN work.arc AS arc
        ON arc.parent_id = disease.parent_id AND NOT arc.is_drug AND arc.reaction_concept_id = asked.reaction_concept_id
)

SELECT episode_id, reaction_concept_id, disease_concept_id, p_value, excess FROM rival WHERE place = 1
