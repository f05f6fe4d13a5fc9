"""The running server's side of a FHIR server: subscriptions, catching up and findings."""
