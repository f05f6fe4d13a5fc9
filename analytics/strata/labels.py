"""Names a stratum in a few words."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from analytics.strata.profiles import TYPICAL_SHARE, by_effect, is_test_done, take_turns
from omop_adapter.store.settings import EVENT_DOMAINS

Contrast = Mapping[str, Any]

_MOST_PHRASES = 3
_NAME_WIDTH = 40
_MEDIUM_EFFECT = 0.5
_LARGE_EFFECT = 0.8
_COMPARATIVES = {"age": ("older", "younger"), "length_of_stay": ("longer stay", "shorter stay")}
# These may describe a stratum, but a label made of them would read as if they defined it.
_UNSAID = ("race", "ethnicity", "days_observed")
# LOINC's property and specimen, and SNOMED's semantic tag.
_CLUTTER = re.compile(
    r"(?<=\S) (\[.*|in (Serum|Blood|Plasma)\b.*|\((disorder|finding|procedure|situation)\)$)"
)


def label_strata(strata: Sequence[Sequence[Contrast]]) -> list[str]:
    """A label for each stratum. One that would repeat an earlier label adds how it differs from that one."""
    labels: list[str] = []
    for contrasts in strata:
        label = _label(contrasts)
        while label in labels:
            twin = strata[labels.index(label)]
            differences = [
                {**own, "effect_size": own["effect_size"] - other["effect_size"]}
                for own, other in zip(contrasts, twin, strict=True)
            ]
            unsaid = (phrase for phrase in _phrases(by_effect(differences)) if phrase not in label.lower())
            label += f"; {next(unsaid, 'others')}"
        labels.append(label)
    return labels


def _label(contrasts: Sequence[Contrast]) -> str:
    """What is typical of a stratum's rows or, if no clinical event is, what they lack."""
    ranked = by_effect(contrasts)
    typical = [each for each in ranked if _is_typical(each)]
    clinical = take_turns([each for each in typical if each["domain"] in EVENT_DOMAINS], at_a_time=1)
    context = [
        each
        for each in typical
        if each["domain"] not in EVENT_DOMAINS and abs(each["effect_size"]) >= _LARGE_EFFECT
    ]
    if clinical:
        phrases = _phrases(clinical)[: _MOST_PHRASES - bool(context)]
    elif _has_few_events(contrasts):
        phrases = ["few recorded events"]
    else:
        phrases = _phrases([each for each in ranked if each["domain"] in EVENT_DOMAINS])[:2]
    text = "; ".join(phrases + _phrases(context)[:1]) or "nothing distinctive"
    return text[0].upper() + text[1:]


def _is_typical(feature: Contrast) -> bool:
    if feature["measure"] == "share":
        share, effect = feature["inside"] * feature["measured_share"], feature["effect_size"]
    else:
        share, effect = feature["measured_share"], abs(feature["effect_size"])
    return share >= TYPICAL_SHARE and effect >= _MEDIUM_EFFECT


def _has_few_events(contrasts: Sequence[Contrast]) -> bool:
    events = [each for each in contrasts if each["domain"] in EVENT_DOMAINS and each["measure"] == "share"]
    return 2 * sum(each["inside"] for each in events) < sum(each["outside"] for each in events)


def _phrases(features: Sequence[Contrast]) -> list[str]:
    """One phrase for each concept. Concepts known only by their id come last."""
    phrases: dict[str, str] = {}
    for feature in sorted(features, key=lambda each: each["concept_name"] == f"Concept {each['concept_id']}"):
        name = _short_name(feature["concept_name"])
        if feature["statistic"] not in _UNSAID:
            phrases.setdefault(name.casefold(), _phrase(feature, name))
    return list(phrases.values())


def _phrase(feature: Contrast, name: str) -> str:
    is_more = feature["effect_size"] > 0
    if feature["measure"] == "mean":
        more, less = _COMPARATIVES.get(feature["statistic"], (f"higher {name}", f"lower {name}"))
        return more if is_more else less
    if is_test_done(feature):
        name += " measured"
    if is_more:
        return name if feature["inside"] >= TYPICAL_SHARE else f"some {name}"
    return f"{'less often' if feature['inside'] > 0.1 else 'rarely' if feature['inside'] else 'no'} {name}"


def _short_name(concept_name: str) -> str:
    """A name that fits mid-sentence."""
    name = _CLUTTER.sub("", concept_name)
    if len(name) > _NAME_WIDTH:
        name = textwrap.wrap(name, _NAME_WIDTH - 1)[0].rstrip(" ,;-") + "…"
    return re.sub(r"\b[A-Z](?=[a-z]{2,}\b)", lambda initial: initial[0].lower(), name)
