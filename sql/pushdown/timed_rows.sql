-- Each grouped row's duration and event flag.
SELECT g.group_id, g.person_id, d.value AS duration, e.value AS event
FROM work.row_group AS g
JOIN :durations AS d ON d.row_id = g.row_id
JOIN :events AS e ON e.row_id = g.row_id
