-- Removes some patients' scored rows from one run.
DELETE FROM results.all_adr_assessment
WHERE run_id = :run_id
    AND episode_id IN (SELECT episode_id FROM results.all_adr_episode WHERE run_id = :run_id AND person_id IN :persons);

DELETE FROM results.all_adr_case WHERE run_id = :run_id AND person_id IN :persons;

DELETE FROM results.all_adr_episode WHERE run_id = :run_id AND person_id IN :persons
