-- Reaction episodes. One that is not dated to the day began at some time from event_date to end_date.
SELECT
    stable_id(CAST(person_id AS TEXT) || '|' || CAST(concept_id AS TEXT) || '|' || CAST(start_date AS TEXT)) AS episode_id,
    person_id, concept_id AS reaction_concept_id, start_date AS event_date, end_date, precision, source_table, source_id,
    visit_occurrence_id, inpatient
FROM work.merged
