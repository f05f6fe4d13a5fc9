-- One group's cells, in the form of a matrix of its own.
SELECT :run_id AS run_id, feature_id, value FROM work.group_cell WHERE group_id = :group_id
