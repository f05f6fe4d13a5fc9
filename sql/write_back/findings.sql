-- Each probable case with its new ids and the rows that it may link to.
SELECT
    :observations_below - probable.position AS observation_id,
    :notes_below - probable.position AS note_id,
    probable.person_id,
    probable.event_date,
    probable.reaction_concept_id,
    probable.reaction_name,
    probable.drug_name,
    probable.probability,
    probable.explanation,
    visit.source_id AS visit_occurrence_id,
    exposure.source_id AS drug_exposure_id,
    evidence.source_id AS evidence_id,
    evidence.domain_concept_id AS evidence_domain_id,
    evidence.field_concept_id AS evidence_field_id
FROM work.probable_case AS probable
LEFT JOIN work.link_target AS visit
    ON visit.source_table = 'visit_occurrence' AND visit.source_id = probable.visit_occurrence_id
    AND visit.person_id = probable.person_id
LEFT JOIN work.link_target AS exposure
    ON exposure.source_table = 'drug_exposure' AND exposure.source_id = probable.drug_exposure_id
    AND exposure.person_id = probable.person_id
LEFT JOIN work.link_target AS evidence
    ON evidence.source_table = probable.source_table AND evidence.source_id = probable.source_id
    AND evidence.person_id = probable.person_id
