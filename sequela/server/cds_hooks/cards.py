"""Words the cards. Names come from the hospital's data, so each is escaped before it enters Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from sequela.report.formats import times
from sequela.server.cds_hooks.protocol import LONGEST_SUMMARY, Action, Card, Coding, Link, Suggestion

Row = dict[str, Any]

MOST_LINES = 5

_LONGEST_NAME = 200
_CAVEAT = "Computed from the records by Sequela, research software. No clinician has confirmed it."
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_WHEN = {"day": "on %Y-%m-%d", "stay": "in the stay from %Y-%m-%d", "month": "in %Y-%m", "year": "in %Y"}
_OVERRIDE_REASONS = [
    Coding(system="urn:sequela:override-reason", code=code, display=display)
    for code, display in (
        ("benefit-outweighs-risk", "The benefit outweighs the risk"),
        ("not-the-cause", "The drug was not the cause"),
        ("tolerated-since", "The patient has tolerated it since"),
    )
]


class CardWriter:
    """`url` is where a browser reaches the dashboard. Without it, cards have no links."""

    def __init__(self, url: str | None) -> None:
        self._url = url

    def ordered_again(self, reactions: Sequence[Row], order_ids: Sequence[str]) -> Card:
        """For one drug, with its reactions the newest first."""
        last = reactions[0]
        summary = _summary(
            "{} is ordered again after it probably caused {} " + _when(last),
            last["drug_name"],
            last["reaction_name"],
        )
        actions = [
            Action(description="Remove the draft order", resource_id=f"MedicationRequest/{each}")
            for each in order_ids
        ]
        card = self._about_reactions("ordered-again", "warning", summary, reactions)
        card.drug, card.override_reasons = last["drug_concept_id"], _OVERRIDE_REASONS
        if actions:
            card.suggestions = [Suggestion(label="Remove the order", uuid=uuid4(), actions=actions)]
            card.selection_behavior = "at-most-one"
        return card

    def unchecked(self, reactions: Sequence[Row]) -> Card:
        drugs = _listed(reactions, "drug_name")
        summary = _summary(
            "An order's drug could not be read. Check it against the highly probable reaction to {}", drugs
        )
        return self._about_reactions("unchecked", "info", summary, reactions)

    def recent_reaction(self, reaction: Row) -> Card:
        summary = _summary(
            "{} " + _when(reaction) + " was probably caused by {}",
            reaction["reaction_name"],
            reaction["drug_name"],
        )
        card = self._about_reactions("recent-reaction", "warning", summary, [reaction])
        card.drug, card.override_reasons = reaction["drug_concept_id"], _OVERRIDE_REASONS
        return card

    def earlier_reactions(self, reactions: Sequence[Row]) -> Card:
        summary = _summary("Earlier highly probable reactions to {}", _listed(reactions, "drug_name"))
        return self._about_reactions("earlier-reactions", "info", summary, reactions)

    def not_on_leaflet(self, signals: Sequence[Row]) -> Card:
        """For one drug."""
        first = signals[0]
        summary = _summary(
            "{} is linked to {} in this hospital's records, but not on its leaflet",
            first["drug_name"],
            _listed(signals, "reaction_name"),
        )
        return Card(
            uuid=uuid4(),
            summary=summary,
            detail=_detail([_signal_line(each) for each in signals]),
            indicator="info",
            links=self._links(f"/signals/{first['drug_concept_id']}/{first['reaction_concept_id']}"),
            kind="not-on-leaflet",
            drug=first["drug_concept_id"],
        )

    def _about_reactions(self, kind: str, indicator: Any, summary: str, reactions: Sequence[Row]) -> Card:
        return Card(
            uuid=uuid4(),
            summary=summary,
            detail=_detail([_reaction_line(each) for each in reactions]),
            indicator=indicator,
            links=self._links(f"/cases/{reactions[0]['episode_id']}/{reactions[0]['drug_concept_id']}"),
            kind=kind,
        )

    def _links(self, path: str) -> list[Link] | None:
        return [Link(label="See the evidence", url=self._url.rstrip("/") + path)] if self._url else None


def inert(text: str) -> str:
    """CommonMark reads any escaped ASCII punctuation as itself."""
    return _PUNCTUATION.sub(r"\\\g<0>", _cut(text, _LONGEST_NAME) or "unnamed")


def _reaction_line(row: Row) -> str:
    cycle = row.get("cycle_start_date")
    days = (row["event_date"] - (cycle or row["exposure_start_date"])).days
    start = "the start of the latest cycle of" if cycle else "the start of"
    timing = f"day {days} after {start}" if row["precision"] == "day" and days >= 0 else "during or after"
    return (
        f"**{inert(row['reaction_name'])}** {_when(row)}, {timing} **{inert(row['drug_name'])}**. "
        f"Probability that the drug caused it: {_percent(row['probability'])} "
        f"(belief {_percent(row['belief'])}, plausibility {_percent(row['plausibility'])})."
    )


def _signal_line(row: Row) -> str:
    line = f"**{inert(row['reaction_name'])}**: {row['cases']:,} episodes in patients on the drug"
    if None in (row["rate_ratio"], row["rate_ratio_lower"], row["rate_ratio_upper"]):
        return f"{line}."
    estimate, lower, upper = (times(row[f"rate_ratio{end}"]) for end in ("", "_lower", "_upper"))
    return f"{line}; rate ratio {estimate} (95% interval {lower} to {upper}, {row['status']})."


def _detail(lines: Sequence[str]) -> str:
    shown = [*lines[:MOST_LINES], *([f"And {len(lines) - MOST_LINES} more."] if lines[MOST_LINES:] else [])]
    return "".join(f"- {line}\n" for line in shown) + f"\n{_CAVEAT}"


def _summary(template: str, *names: str) -> str:
    """The longest name is shortened first, so that the sentence survives."""
    room = LONGEST_SUMMARY - len(template.format(*[""] * len(names)))
    width = next(each for each in range(room, 0, -1) if sum(min(len(name), each) for name in names) <= room)
    summary = template.format(*(_cut(name, width) for name in names))
    return (summary[0].upper()[0] + summary[1:]).strip()


def _cut(text: str, width: int) -> str:
    plain = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return plain if len(plain) <= width else plain[: width - 1].rstrip() + "…"


def _percent(share: float) -> str:
    return "over 99%" if share >= 0.995 else f"{share:.0%}"


def _when(row: Row) -> str:
    return row["event_date"].strftime(_WHEN[row["precision"]])


def _listed(rows: Sequence[Row], key: str) -> str:
    return ", ".join(dict.fromkeys(row[key] for row in rows))
