-- Records the format that the results schema now has.
UPDATE results.installation SET format_version = :format_version
