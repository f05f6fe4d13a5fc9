"""CDS Hooks services. `docs/reference/fhir-exchange.md` describes the cards."""
