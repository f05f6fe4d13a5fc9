"""Highly probable reactions as FHIR resources. `docs/reference/fhir-exchange.md` has the rules."""
