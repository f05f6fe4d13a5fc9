-- Drops the oldest of the messages that were set aside.
DELETE FROM results.set_aside_message WHERE position <= :position
