"""CDS Hooks services. `docs/fhir-exchange.md` describes the cards."""
