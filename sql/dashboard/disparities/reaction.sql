-- The patients with a reaction episode, at any time and from any cause.
SELECT DISTINCT person_id FROM results.adr_episode
