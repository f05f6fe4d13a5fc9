"""Read a leaflet's frequency as a share of the patients who take the drug."""

from __future__ import annotations

import math
import re

from omop_adapter.files import spellings

# The bands of European product information (CIOMS), and the three of older US labels.
_BANDS = {
    "very common": (0.1, 1.0),
    "common": (0.01, 0.1),
    "uncommon": (0.001, 0.01),
    "rare": (0.0001, 0.001),
    "very rare": (0.00001, 0.0001),
    "frequent": (0.01, 0.1),
    "infrequent": (0.001, 0.01),
}
_BOUND_SIGNS = "<>=≤≥~ "
_UNKNOWN = spellings.MISSING | {"unknown", "not known", "frequency not known", "postmarketing"}


def parse_frequency(text: str, *, is_percent: bool = False) -> float | None:
    """`0.05`, `5%`, `1/20`, `1 in 20`, `1-10%` or `common`. A range stands for its middle on a log scale."""
    text = spellings.tidy(text).lstrip(_BOUND_SIGNS)
    words = re.sub(r"[\s_-]+", " ", text.partition("(")[0]).strip()
    if text in _UNKNOWN or words in _UNKNOWN - {""}:
        return None
    if words in _BANDS:
        return _middle(*_BANDS[words])
    scale = 100 if is_percent or "%" in text else 1
    try:
        bounds = [_share(bound, scale) for bound in re.split(r"(?<!e)[-\u2013]| to ", text)]
    except spellings.Ambiguous:
        raise
    except (ValueError, ZeroDivisionError):
        bounds = []
    if len(bounds) not in (1, 2) or not all(0 <= bound <= 1 for bound in bounds):
        raise ValueError("is not a share from 0 to 1, a percentage such as 5%, or a band such as common")
    return _middle(*bounds) if len(bounds) == 2 else bounds[0]


def _middle(low: float, high: float) -> float:
    return math.sqrt(low * high) if low else high / 2


def _share(text: str, scale: int) -> float:
    text = text.strip(f"%{_BOUND_SIGNS}")
    if ratio := re.fullmatch(r"(\d{1,9}) ?(?:/|in) ?(\d{1,9}|\d{1,3}(?:[,. ]\d{3}){1,2})", text):
        return int(ratio[1]) / int(re.sub(r"\D", "", ratio[2]))
    return spellings.parse_number(text) / scale
