"""The `[cds_hooks]` section of the configuration file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fhir_adapter.client.settings import is_plain_url
from omop_adapter.errors import InputError


@dataclass(frozen=True)
class CdsHooksSettings:
    """`url` is this server as the EHR calls it, and `keys` a file with the EHR's JSON Web Key Set."""

    url: str | None = None
    issuer: str | None = None
    keys: Path | None = None
    patient_id: Literal["fhir", "person_source_value", "person_id"] = "fhir"
    # Those of an EHR whose pages call the services from the browser.
    origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (self.issuer or self.keys) and not (self.issuer and self.keys and self.url):
            raise InputError("To accept an EHR's signed tokens, [cds_hooks] needs url, issuer and keys.")
        if self.url is not None and not is_plain_url(self.url):
            raise InputError("[cds_hooks] url must be an http(s) URL with no password or query.")
        if not all(is_plain_url(each) and each.count("/") == 2 for each in self.origins):
            raise InputError("Each of [cds_hooks] origins must be like https://ehr.example, with no path.")
