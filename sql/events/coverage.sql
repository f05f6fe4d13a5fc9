-- Per domain: how many facts became events, why the others did not, and how many are mapped and named.
WITH coded AS (
    SELECT
        coding.domain,
        sum(records) AS records,
        sum(without_person) AS without_person,
        sum(without_date) AS without_date,
        sum(CASE WHEN coding.concept_id IS NULL THEN records - without_person - without_date ELSE 0 END) AS without_code,
        sum(CASE WHEN coding.mapped THEN records - without_person - without_date ELSE 0 END) AS mapped,
        sum(CASE WHEN concept.named THEN records - without_person - without_date ELSE 0 END) AS named,
        count(DISTINCT coding.concept_id) AS concepts
    FROM work.coding AS coding
    LEFT JOIN work.concept AS concept ON concept.concept_id = coding.concept_id
    GROUP BY coding.domain
),
dated AS (
    SELECT
        domain,
        count(*) AS events,
        count(visit_occurrence_id) AS with_visit,
        count(*) FILTER (WHERE visit_assigned) AS visit_assigned,
        count(*) FILTER (WHERE precision = 'day') AS dated_to_day
    FROM work.event
    GROUP BY domain
)
SELECT
    :run_id AS run_id,
    coded.domain,
    records,
    without_person,
    without_date,
    without_code,
    coalesce(events, 0) AS events,
    concepts,
    mapped,
    named,
    coalesce(with_visit, 0) AS with_visit,
    coalesce(visit_assigned, 0) AS visit_assigned,
    coalesce(dated_to_day, 0) AS dated_to_day
FROM coded
LEFT JOIN dated ON dated.domain = coded.domain
