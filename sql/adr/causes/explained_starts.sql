-- Each course, and whether one of its drug's indications was diagnosed in the :days up to its start.
WITH explained AS (
    SELECT DISTINCT course.person_id, course.cause_id, course.start_date
    FROM work.onset AS course
    JOIN work.indication AS i ON i.drug_concept_id = course.cause_id
    JOIN work.onset AS disease
        ON disease.person_id = course.person_id AND disease.cause_id = i.disease_concept_id
    WHERE course.kind = 'drug' AND disease.kind = 'disease' AND disease.partner_id = 0
        AND days_between(disease.start_date, course.start_date) BETWEEN 0 AND :days
)
SELECT o.person_id, o.cause_id AS drug_id, o.start_date, e.person_id IS NOT NULL AS explained
FROM work.onset AS o
LEFT JOIN explained AS e
    ON e.person_id = o.person_id AND e.cause_id = o.cause_id AND e.start_date = o.start_date
WHERE o.kind = 'drug'
