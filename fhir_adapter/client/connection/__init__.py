"""HTTP to a FHIR server: tokens, redirects, retries and compression."""
