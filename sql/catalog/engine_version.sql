-- The engine's own description of its version.
SELECT version() AS version
