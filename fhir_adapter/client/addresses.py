"""The types and ids that may be put into a URL."""

import re

TYPE = r"[A-Z][A-Za-z]{1,63}"
# Wider than FHIR's ids, which some vendors exceed. Dots alone would lead out of the type's own path.
ID = r"(?!\.+(?:/|$))[A-Za-z0-9._-]{1,255}"

_REFERENCE = re.compile(f"{TYPE}/{ID}")


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))
