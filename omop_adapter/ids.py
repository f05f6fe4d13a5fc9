"""Ids that depend on content alone, so that load order and engine never change them."""

from hashlib import md5

# 60 bits: positive in a signed 64-bit column, and every engine can read them from an MD5 digest.
HEX_DIGITS = 15

# Local concept ids lie beyond 32 bits, where no vocabulary or site has concepts, and below 2^53,
# where spreadsheets and JavaScript still hold them exactly.
LOCAL_CONCEPT_BASE = 10**10
LOCAL_CONCEPT_SPAN = 10**15 - LOCAL_CONCEPT_BASE


def stable_id(text: str) -> int:
    """Hash text to the same positive id as the SQL function `stable_id`."""
    return int(md5(text.encode(), usedforsecurity=False).hexdigest()[:HEX_DIGITS], 16)


def local_concept_id(vocabulary_id: str, concept_code: str) -> int:
    """The id of a code that no vocabulary maps, equal to the SQL function `local_concept_id`."""
    return LOCAL_CONCEPT_BASE + stable_id(f"{vocabulary_id}|{concept_code}") % LOCAL_CONCEPT_SPAN
