"""What can go wrong with a FHIR server. Messages omit ids and diagnostics, which may name a patient."""

from __future__ import annotations

from typing import TYPE_CHECKING

from omop_adapter.errors import SequelaError

if TYPE_CHECKING:
    from fhir_adapter.client.connection.answer import Answer


class FhirServerError(SequelaError):
    """The FHIR server could not be reached, or its answer cannot be used."""

    @property
    def is_lasting(self) -> bool:
        """Whether this request may go on failing while others succeed."""
        return True


class Unavailable(FhirServerError):
    """No request would get through: there is no connection, or no token."""

    @property
    def is_lasting(self) -> bool:
        return False


class Refused(FhirServerError):
    """The server answered with an error. `codes` are the issue types of its OperationOutcome."""

    def __init__(self, doing: str, answer: Answer, codes: frozenset[str]) -> None:
        status = answer.status
        named = f" ({', '.join(sorted(codes))})" if codes else ""
        advice = " Check the token or key, and its scopes." if status in (401, 403) else ""
        super().__init__(f"Could not {doing}: the server answered {status}{named}.{advice}")
        self.status, self.answer = status, answer

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_lasting(self) -> bool:
        return self.status <= 501 and self.status not in (401, 408, 429)


class Stopped(Unavailable):
    """The client was told to stop."""
