-- The usable episodes that are among the :sampled ones.
SELECT * FROM work.usable_episode WHERE episode_id IN (SELECT episode_id FROM :sampled AS sampled)
