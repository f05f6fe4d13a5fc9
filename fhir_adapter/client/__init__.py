"""Talks to a FHIR server. `docs/reference/fhir-exchange.md` has the rules."""
