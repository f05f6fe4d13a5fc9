-- Revokes the token that has a name.
UPDATE results.access_token
SET revoked_at = CAST(:revoked_at AS TIMESTAMP)
WHERE name = :name AND revoked_at IS NULL
