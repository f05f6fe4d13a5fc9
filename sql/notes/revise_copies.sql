-- Updates stored mentions that became, or ceased to be, copies because an earlier note came or went.
UPDATE results.mention AS m
SET copied_forward = c.copied_forward, affirmed = NOT c.copied_forward
FROM work.copied_mention AS c
WHERE m.person_id BETWEEN :first AND :last AND c.mention_id = m.mention_id AND c.copied_forward <> m.copied_forward
