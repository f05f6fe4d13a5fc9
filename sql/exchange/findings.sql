-- Some :cases with their wording, codes and FHIR patient, and the CDM rows that they rest on.
SELECT
    scored.episode_id, scored.person_id, scored.event_date, episode.precision,
    scored.drug_concept_id, scored.drug_name, scored.reaction_name,
    -- Rounding must not claim certainty.
    least(rounded(scored.belief, 2), 0.99) AS belief,
    least(rounded(scored.probability, 2), 0.99) AS probability,
    rounded(scored.plausibility, 2) AS plausibility,
    worded.explanation,
    coalesce(drug.concept_code, local_drug.concept_code) AS rxnorm_code,
    coalesce(reaction.concept_code, local_reaction.concept_code) AS snomed_code,
    patient.patient_id, nullif(patient.source_name, '') AS source_name, coalesce(patient.variant, 0) AS variant,
    scored.drug_exposure_id AS exposure_row, episode.source_id AS evidence_row
FROM :cases AS scored
JOIN results.adr_episode AS episode ON episode.episode_id = scored.episode_id AND episode.person_id = scored.person_id
JOIN :explanations AS worded
    ON worded.episode_id = scored.episode_id AND worded.drug_concept_id = scored.drug_concept_id
    AND worded.person_id IN :persons
LEFT JOIN results.fhir_person AS patient ON patient.person_id = scored.person_id
LEFT JOIN cdm.concept AS drug ON drug.concept_id = scored.drug_concept_id AND drug.vocabulary_id = 'RxNorm'
LEFT JOIN results.local_concept AS local_drug
    ON local_drug.concept_id = scored.drug_concept_id AND local_drug.vocabulary_id = 'RxNorm'
LEFT JOIN cdm.concept AS reaction
    ON reaction.concept_id = scored.reaction_concept_id AND reaction.vocabulary_id = 'SNOMED'
LEFT JOIN results.local_concept AS local_reaction
    ON local_reaction.concept_id = scored.reaction_concept_id AND local_reaction.vocabulary_id = 'SNOMED'
ORDER BY scored.person_id, scored.episode_id, scored.drug_concept_id
