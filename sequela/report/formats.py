"""Numbers, dates and column names as a reader sees them."""

from __future__ import annotations

import re
from collections import Counter
from datetime import date
from itertools import groupby
from operator import itemgetter
from string import ascii_lowercase
from typing import Any

from omop_adapter.database.engines.base import LARGEST_SHOWN_RATIO

# A result row, by column.
Row = dict[str, Any]

# More likely than not.
LIKELY = 0.5

_FEATURES = {
    "causal_strength": "Arc in the network",
    "correlation": "Not explained by disease",
    "effect_size": "Few other drugs",
    "temporal": "A lab trend fits",
    "credibility": "Credibility index",
}
_SOURCES = {"records": "The records", "leaflet": "The leaflet", "forest": "The random forest"}


def count(value: float) -> str:
    return f"{value:,.0f}"


def counted(value: float, noun: str) -> str:
    return f"{count(value)} {noun}{'' if round(value) == 1 else 's'}"


def number(value: float | None) -> str:
    if value is None:
        return "n/a"
    return count(value) if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def times(ratio: float | None) -> str:
    return f">{LARGEST_SHOWN_RATIO:,}" if (ratio or 0) > LARGEST_SHOWN_RATIO else number(ratio)


def has_own_ratio(pair: Row) -> bool:
    """The ratio of a drug that cannot be told from another cause may be that cause's, so lists omit it."""
    return pair["rate_ratio"] is not None and not pair.get("inseparable_from")


def rate_ratio(pair: Row) -> str:
    return "confounded" if pair.get("inseparable_from") else times(pair["rate_ratio"])


def interval(pair: Row) -> str:
    """The 95% interval of a pair's rate ratio."""
    lower, upper = times(pair["rate_ratio_lower"]), times(pair["rate_ratio_upper"])
    if lower.startswith(">"):
        return f"all {lower}"
    return f"{lower} to {upper}" if upper.startswith(">") else f"{lower}\N{EN DASH}{upper}"


def percent(share: float) -> str:
    """Rounding never turns nearly all into all, or few into none."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def fine_percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def tick_percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def chance(probability: float) -> str:
    """As `percent`, but no estimate reads as certain."""
    return percent(min(max(probability, 0.001), 0.999))


def day(value: date) -> str:
    return f"{value.day} {value:%b} {value.year}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def feature_name(feature: str) -> str:
    return _FEATURES.get(feature, sentence_case(feature))


def source_name(source: str) -> str:
    return _SOURCES.get(source, sentence_case(source))


def onset(pair: Row) -> str:
    first, last = pair["onset_start_day"], pair["onset_end_day"]
    if first is None:
        return "n/a"
    if last is None:
        return f"from day {first}"
    return f"day {first}" if first == last else f"days {first}\N{EN DASH}{last}"


def likely_onset(pair: Row) -> str:
    """The onset, if the drug is more likely than not a cause. Otherwise there may be no reaction to time."""
    return onset(pair) if pair["probability"] > LIKELY else ""


def coverage(source: Row) -> str:
    """How much of a source of leaflets, controls or opinions applied, and the first terms that did not."""
    text = (
        f"{source['role'].capitalize()}s from {source['source']}: {count(source['pairs_matched'])} of "
        f"{count(source['pairs_read'])} pairs apply to these data."
    )
    for (reason, total), rows in groupby(source["unmatched"], itemgetter("reason", "terms")):
        names = [f'"{row["term"]}"' for row in rows]
        rest = f" and {count(total - len(names))} more in adr_unmatched_term" if total > len(names) else ""
        text += f" {sentence_case(reason)}: {', '.join(names)}{rest}."
    if source["pairs_matched"] < source["pairs_read"] and not source["unmatched"]:
        text += " The table adr_unmatched_term lists what did not match."
    return text


def sentences(text: str | None) -> list[str]:
    return re.findall(r"\S.*?(?:\.(?= |$)|$)", text or "")


def remarks(pairs: list[Row]) -> tuple[list[str], list[Row]]:
    """The sentences of `reason` that recur, as footnotes; and each pair's `marks` for them and own `text`."""
    reasons = [sentences(pair["reason"]) for pair in pairs]
    uses = Counter(sentence for reason in reasons for sentence in reason)
    recurring = [sentence for sentence in uses if uses[sentence] > 2]
    shared = [sentence for sentence in recurring if uses[sentence] == len(pairs)]
    marks = dict(zip((each for each in recurring if each not in shared), ascii_lowercase, strict=False))
    footnotes = [f"Every row: {sentence}" for sentence in shared]
    return footnotes + [f"{mark}: {sentence}" for sentence, mark in marks.items()], [
        {
            "marks": ",".join(marks[sentence] for sentence in reason if sentence in marks),
            "text": " ".join(sentence for sentence in reason if sentence not in (*shared, *marks)),
        }
        for reason in reasons
    ]


_FOR_VALUES = count, counted, number, times, percent, fine_percent, chance, day, feature_name, sentences
_FOR_PAIRS = rate_ratio, interval, onset, likely_onset, remarks, coverage
FILTERS = {each.__name__: each for each in (*_FOR_VALUES, *_FOR_PAIRS)}
