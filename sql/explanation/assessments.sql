-- Each case's rivals and Naranjo score. Placebo, drug level and dose (questions 6 to 8) are always unknown.
WITH cases AS (
    SELECT
        *,
        rounded(sum(probability) OVER (PARTITION BY episode_id) - probability, 9) AS probability_other_drugs,
        row_number() OVER (PARTITION BY episode_id ORDER BY rounded(probability, 6) DESC, drug_concept_id) AS place
    FROM results.all_adr_case
    WHERE run_id = :run_id
),
resolved AS (
    SELECT person_id, source_id, max(end_date) AS end_date
    FROM work.event
    WHERE domain = 'condition' AND NOT end_inferred AND precision = 'day'
    GROUP BY person_id, source_id
),
opinions AS (
    SELECT episode_id, drug_concept_id, count(*) AS opinions, rounded(avg(support), 9) AS support
    FROM work.opinion
    GROUP BY episode_id, drug_concept_id
),
answers AS (
    SELECT
        cases.episode_id,
        cases.drug_concept_id,
        cases.probability_other_drugs,
        rival.drug_name AS rival_drug_name,
        lab.name AS lab_name,
        course.end_inferred,
        coalesce(opinions.opinions, 0) AS opinions,
        opinions.support AS opinion_support,
        CASE WHEN signal.listed THEN TRUE END AS earlier_reports,
        CASE WHEN episode.precision = 'day' AND cases.event_date > cases.exposure_start_date THEN TRUE END
            AS onset_after_drug,
        -- Both ends must be recorded: an inferred one says nothing of withdrawal.
        CASE
            WHEN NOT course.end_inferred AND cases.exposure_end_date >= cases.event_date
                AND days_between(cases.exposure_end_date, resolved.end_date) BETWEEN 1 AND :follow_up_days
            THEN TRUE
        END AS better_on_withdrawal,
        course.back_on_rechallenge,
        -- That no other cause is recorded does not show that there is none, so this is never "no".
        CASE WHEN rounded(episode.probability_disease + cases.probability_other_drugs, 6) >= :rival_share THEN TRUE END
            AS other_causes,
        course.similar_before,
        CASE WHEN episode.source_table = 'measurement' OR cases.temporal > 0 THEN TRUE END AS objective_evidence
    FROM cases
    JOIN :courses AS course ON course.episode_id = cases.episode_id AND course.drug_concept_id = cases.drug_concept_id
    JOIN results.all_adr_episode AS episode ON episode.run_id = :run_id AND episode.episode_id = cases.episode_id
    LEFT JOIN results.all_adr_signal AS signal
        ON signal.run_id = :run_id AND signal.drug_concept_id = cases.drug_concept_id
        AND signal.reaction_concept_id = cases.reaction_concept_id
    LEFT JOIN cases AS rival
        ON rival.episode_id = cases.episode_id AND rival.place = CASE WHEN cases.place = 1 THEN 2 ELSE 1 END
    LEFT JOIN work.concept AS lab ON lab.concept_id = CASE WHEN cases.temporal > 0 THEN cases.lab_concept_id END
    LEFT JOIN resolved
        ON resolved.person_id = episode.person_id
        AND resolved.source_id = CASE WHEN episode.source_table = 'condition_occurrence' THEN episode.source_id END
    LEFT JOIN opinions ON opinions.episode_id = cases.episode_id AND opinions.drug_concept_id = cases.drug_concept_id
)
SELECT
    :run_id AS run_id,
    episode_id, drug_concept_id, probability_other_drugs, rival_drug_name, lab_name, end_inferred, opinions,
    opinion_support, earlier_reports, onset_after_drug, better_on_withdrawal, back_on_rechallenge, other_causes,
    similar_before, objective_evidence,
    CASE WHEN earlier_reports THEN 1 ELSE 0 END
        + CASE WHEN onset_after_drug THEN 2 ELSE 0 END
        + CASE WHEN better_on_withdrawal THEN 1 ELSE 0 END
        + CASE WHEN back_on_rechallenge THEN 2 WHEN NOT back_on_rechallenge THEN -1 ELSE 0 END
        + CASE WHEN other_causes THEN -1 ELSE 0 END
        + CASE WHEN similar_before THEN 1 ELSE 0 END
        + CASE WHEN objective_evidence THEN 1 ELSE 0 END AS naranjo_score,
    3 + CAST(earlier_reports IS NULL AS INTEGER) + CAST(onset_after_drug IS NULL AS INTEGER)
        + CAST(better_on_withdrawal IS NULL AS INTEGER) + CAST(back_on_rechallenge IS NULL AS INTEGER)
        + CAST(other_causes IS NULL AS INTEGER) + CAST(similar_before IS NULL AS INTEGER)
        + CAST(objective_evidence IS NULL AS INTEGER) AS naranjo_unknown
FROM answers
