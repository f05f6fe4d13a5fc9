-- Each patient's fold. Patients are dealt out in a seeded order, so folds differ in size by at most one.
SELECT
    person_id,
    ROW_NUMBER() OVER (ORDER BY stable_id(CONCAT(:seed, '|', person_id)), person_id) % :folds AS fold
FROM work.subject
