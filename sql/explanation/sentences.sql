-- Each case of a run in plain words. The text holds no identifier or date, so it can go into a report.
WITH experts AS (
    SELECT drug_concept_id, reaction_concept_id, count(*) AS opinions, sum(m_causes) AS support, sum(m_not) AS doubt
    FROM results.all_adr_evidence
    WHERE run_id = :run_id AND source LIKE 'expert%'
    GROUP BY drug_concept_id, reaction_concept_id
),
parts AS (
    SELECT
        scored.run_id, scored.episode_id, scored.person_id, scored.event_date, scored.reaction_concept_id,
        scored.reaction_name, scored.drug_concept_id, scored.drug_name, scored.probability,
        assessed.naranjo_score,
        assessed.naranjo_unknown,
        CASE
            WHEN assessed.naranjo_score >= 9 THEN 'definite'
            WHEN assessed.naranjo_score >= 5 THEN 'probable'
            WHEN assessed.naranjo_score >= 1 THEN 'possible'
            ELSE 'doubtful'
        END AS naranjo_band,

        scored.reaction_name || CASE
            WHEN episode.precision <> 'day' THEN
                ' is dated only to its ' || episode.precision || ', so its timing against ' || scored.drug_name
                || ' is uncertain'
            WHEN scored.cycle_start_date IS NOT NULL THEN
                ' began on day ' || CAST(days_between(scored.cycle_start_date, scored.event_date) AS TEXT)
                || ' after the start of the latest cycle of ' || scored.drug_name || ', in a course begun '
                || CAST(days_between(scored.exposure_start_date, scored.event_date) AS TEXT) || ' days before'
            WHEN scored.event_date = scored.exposure_start_date THEN
                ' was recorded on the day that ' || scored.drug_name || ' was started'
            ELSE
                ' began on day ' || CAST(days_between(scored.exposure_start_date, scored.event_date) AS TEXT)
                || ' after the start of ' || scored.drug_name || CASE
                    WHEN scored.event_date <= scored.exposure_end_date THEN ', during the course'
                    WHEN scored.exposure_end_date = scored.exposure_start_date THEN ', a course of one day'
                    ELSE ', and on day ' || CAST(days_between(scored.exposure_end_date, scored.event_date) AS TEXT)
                        || ' after the course ended'
                END || CASE WHEN assessed.end_inferred THEN ' (its end is inferred)' ELSE '' END
        END || '.' AS timing,

        'The probability that ' || scored.drug_name || ' caused it is ' || percent_text(scored.probability)
            || ' (belief ' || percent_text(scored.belief) || ', plausibility ' || percent_text(scored.plausibility)
            || ').' AS verdict,

        'Rival causes: disease ' || percent_text(episode.probability_disease)
            || coalesce(CASE WHEN episode.probability_disease >= 0.01 THEN ' (chiefly ' || episode.disease_name || ')' END, '')
            || coalesce(
                ', other drugs ' || percent_text(nullif(assessed.probability_other_drugs, 0))
                || ' (chiefly ' || assessed.rival_drug_name || ')', ''
            )
            || ', something else ' || percent_text(episode.probability_other) || '.'
            || coalesce(' The records cannot tell this drug from ' || signal.inseparable_from || '.', '') AS rivals,

        coalesce(
            assessed.lab_name || CASE WHEN scored.lab_slope < 0 THEN ' fell' ELSE ' rose' END
                || ' during the course, which fits the reaction.',
            'No lab trend supports it.'
        ) AS lab_trend,

        CASE
            WHEN signal.status = 'withheld' THEN 'The estimate across all patients is withheld'
            WHEN signal.is_signal THEN 'Across all patients the pair is a signal'
            ELSE 'Across all patients the pair is not a signal'
        END || coalesce(
            -- The ratio of a drug that cannot be told from another cause may be that cause's.
            CASE WHEN signal.inseparable_from IS NULL THEN ', with a rate ratio of ' END
                || ratio_text(signal.rate_ratio) || ' (95% interval ' || ratio_text(signal.rate_ratio_lower) || ' to '
                || ratio_text(signal.rate_ratio_upper) || ', ' || nullif(signal.status, 'withheld') || ')', ''
        ) || '. '
        || CASE WHEN signal.listed THEN 'A leaflet lists it.' ELSE 'No supplied leaflet lists it.' END
        || CASE
            WHEN experts.support > experts.doubt THEN ' Expert opinion on the pair supports it.'
            WHEN experts.support < experts.doubt THEN ' Expert opinion on the pair is against it.'
            WHEN experts.opinions > 0 THEN ' Expert opinion on the pair is undecided.'
            ELSE ''
        END
        || coalesce(' Expert opinion on this case puts it at ' || percent_text(assessed.opinion_support) || '.', '')
            AS sources
    FROM results.all_adr_case AS scored
    JOIN results.all_adr_assessment AS assessed
        ON assessed.run_id = scored.run_id AND assessed.episode_id = scored.episode_id
        AND assessed.drug_concept_id = scored.drug_concept_id
    JOIN results.all_adr_episode AS episode ON episode.run_id = scored.run_id AND episode.episode_id = scored.episode_id
    LEFT JOIN results.all_adr_signal AS signal
        ON signal.run_id = scored.run_id AND signal.drug_concept_id = scored.drug_concept_id
        AND signal.reaction_concept_id = scored.reaction_concept_id
    LEFT JOIN experts
        ON experts.drug_concept_id = scored.drug_concept_id AND experts.reaction_concept_id = scored.reaction_concept_id
    WHERE scored.run_id = :run_id
)
SELECT
    run_id, episode_id, person_id, event_date, reaction_concept_id, reaction_name, drug_concept_id, drug_name,
    probability, naranjo_score, naranjo_band,
    timing || ' ' || verdict || ' ' || rivals || ' ' || lab_trend || ' ' || sources
        || ' Naranjo score ' || CAST(naranjo_score AS TEXT) || ' (' || naranjo_band || '), with '
        || CAST(naranjo_unknown AS TEXT) || ' of 10 questions unknown.' AS explanation
FROM parts
