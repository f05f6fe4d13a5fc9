"""Talks to a FHIR server. `docs/fhir-exchange.md` has the rules."""
