-- Gives the signals the values with which the run scored its cases, before rounding and later opinions.
UPDATE results.all_adr_signal AS signal
SET belief = fitted.belief, probability = fitted.probability, plausibility = fitted.plausibility
FROM work.pair_basis AS fitted
WHERE fitted.drug_concept_id = signal.drug_concept_id AND fitted.reaction_concept_id = signal.reaction_concept_id
