"""Probable reactions as FHIR resources. `docs/fhir-exchange.md` has the rules."""
