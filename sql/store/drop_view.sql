-- Removes a wide view.
DROP VIEW :view
