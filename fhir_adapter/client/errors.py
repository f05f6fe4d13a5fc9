"""What can go wrong with a FHIR server. Messages omit ids and diagnostics, which may name a patient."""

from omop_adapter.errors import SequelaError


class FhirServerError(SequelaError):
    """The FHIR server could not be reached, or its answer cannot be used."""


class Refused(FhirServerError):
    """The server answered with an error. `codes` are the issue types of its OperationOutcome."""

    def __init__(self, doing: str, status: int, codes: frozenset[str], retry_after: float | None) -> None:
        named = f" ({', '.join(sorted(codes))})" if codes else ""
        advice = " Check the token or key, and its scopes." if status in (401, 403) else ""
        super().__init__(f"Could not {doing}: the server answered {status}{named}.{advice}")
        self.status, self.retry_after = status, retry_after

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_lasting(self) -> bool:
        """Whether the server may go on refusing this request while it accepts others."""
        return self.status <= 501 and self.status not in (401, 408, 429)


class Stopped(FhirServerError):
    """The client was told to stop."""
