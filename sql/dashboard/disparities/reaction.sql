-- The patient of each reaction episode, at any time and from any cause.
SELECT person_id FROM results.adr_episode
