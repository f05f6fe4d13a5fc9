-- Each distinct coding of a fact, with how many rows have it and how many of those cannot become events.
SELECT
    fact.domain,
    fact.concept_id,
    fact.mapped,
    fact.source_concept_id,
    fact.source_value,
    count(*) AS records,
    count(*) FILTER (WHERE subject.person_id IS NULL) AS without_person,
    count(*) FILTER (WHERE subject.person_id IS NOT NULL AND fact.start_date IS NULL) AS without_date
FROM :recorded AS fact
LEFT JOIN work.subject AS subject ON subject.person_id = fact.person_id
GROUP BY fact.domain, fact.concept_id, fact.mapped, fact.source_concept_id, fact.source_value
