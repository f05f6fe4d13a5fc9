"""From bytes to typed FHIR R4 resources."""
