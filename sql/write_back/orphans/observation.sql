-- The keys of the observations that lost their ground.
SELECT observation_id FROM work.orphan
