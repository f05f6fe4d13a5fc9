from tests.fhir_servers import fhir_token, scripted, sekmet  # noqa: F401 (fixtures)
