"""How large or deep FHIR input may be. The limits on any file are in `omop_adapter.files.limits`."""

from omop_adapter.files.limits import MIB

MAX_LINE_BYTES = 64 * MIB
MAX_DOCUMENT_BYTES = 256 * MIB
MAX_BUNDLE_DEPTH = 8
# A file that has no JSON in so many lines is not read to its end.
MAX_LEADING_BAD_LINES = 1000

# A decoded value takes some 100 bytes however short it is, so large JSON may not be all tiny values.
# FHIR has one in about 20 bytes.
LARGE_JSON_BYTES = 4 * MIB
MIN_BYTES_PER_VALUE = 6
