"""The fitted model as rows of adr_model, from which SQL can score any patient."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from dst.adr.arrays import Floats
from dst.adr.causes.findings import Findings
from dst.adr.causes.records import Records
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.causes.windows import NEVER, Grid
from dst.adr.evidence import Verdict
from dst.adr.signals.calibration import Z_95
from dst.adr.signals.inference import Inference
from dst.adr.signals.pairs import Pairs
from omop_adapter.schema.results.adr import AdrModel

NEGLIGIBLE_RATE = 0.005
# The excess in the usual window that a pair is given, in case it is causal, when the records show none.
UNSEEN_EXCESS = 1.5

Columns = dict[str, Any]


def model_rows(
    records: Records,
    findings: list[Findings],
    pairs: Pairs,
    inference: Inference,
    verdict: Verdict,
    interactions: pa.Table,
) -> pa.Table:
    schema = AdrModel.arrow_schema()
    parts = [
        _unfavoured_drugs(pairs, inference, verdict),
        *_detailed_drugs(pairs, inference, verdict),
        *_interactions(records, findings, interactions["probability"].to_pylist()),
        *_background(records, findings, _ceded_by_rivals(findings, pairs, verdict)),
    ]
    rows = {
        name: np.concatenate([np.broadcast_to(part[name], len(part["added"])) for part in parts])
        for name in parts[0]
    }
    for name in ("added", "scaled", "credited", "low", "high"):
        rows[name] = rows[name].round(5)
    table = pa.table({**rows, "last_day": pa.array(rows["last_day"], mask=rows["last_day"] >= NEVER)})
    table = table.filter(rows["added"] + rows["scaled"] >= NEGLIGIBLE_RATE)
    table = table.append_column("term", pa.array(np.arange(len(table))))
    return table.cast(pa.schema(schema.field(name) for name in table.column_names))


def _unfavoured_drugs(pairs: Pairs, inference: Inference, verdict: Verdict) -> Columns:
    """One term over the usual window for each pair that is probably not causal."""
    rows = np.setdiff1d(np.arange(len(pairs)), inference.detailed)
    expected = inference.estimate.expected[rows]
    # The more episodes were expected, the smaller an effect that could have gone unseen.
    excess = UNSEEN_EXCESS / np.sqrt(1 + expected / 4)
    share = verdict.probability[rows] * excess / (1 + excess)
    return {
        "reaction_concept_id": pairs.reaction_id[rows],
        "kind": Kind.DRUG.value,
        "cause_id": pairs.drug_id[rows],
        "partner_id": 0,
        "first_day": inference.window.first_day[rows],
        "last_day": inference.window.last_day[rows],
        "first_day_after_stop": 0,
        "last_day_after_stop": inference.window.days_after_stop[rows],
        "added": np.zeros(len(rows)),
        "scaled": share / (1 - share),
        "credited": 1.0,
        "low": 0.0,
        "high": verdict.plausibility[rows] * excess * (1 - share) / np.maximum(share, 1e-6),
    }


def _detailed_drugs(pairs: Pairs, inference: Inference, verdict: Verdict) -> Iterator[Columns]:
    """The rate that rivals do not take is entered in full, and credited by the pair's probability."""
    effects, estimate, shares = inference.effects, inference.estimate, pairs.own_share
    for row, added, scaled in zip(inference.detailed, effects.added, effects.scaled, strict=True):
        present = max(shares[row], verdict.probability[row])
        excess = max(estimate.observed[row] - estimate.expected[row], 1.0)
        spread = np.exp(min(Z_95 * np.sqrt(estimate.observed[row]) / excess, 3.0))
        yield {
            "reaction_concept_id": pairs.reaction_id[row],
            "kind": Kind.DRUG.value,
            "cause_id": pairs.drug_id[row],
            "partner_id": 0,
            **_cells(pairs.shapes.grid, added * present, scaled * present),
            "credited": verdict.probability[row] / present,
            "low": verdict.belief[row] / present / spread,
            "high": verdict.plausibility[row] / present * spread,
        }


def _interactions(
    records: Records, findings: list[Findings], probabilities: list[float]
) -> Iterator[Columns]:
    shapes = records.windows[Kind.INTERACTION].shapes
    found = [(each.reaction_id, interaction) for each in findings for interaction in each.interactions]
    for (reaction_id, interaction), probability in zip(found, probabilities, strict=True):
        added, scaled = (
            np.array(list(interaction.sizes.values())).T
            @ shapes.weights[[term.shape for term in interaction.sizes]]
        )
        drug_id, other_id = records.key(interaction.cause)
        # Neither drug alone would have done it, so the mass lies on the two together.
        yield {
            "reaction_concept_id": reaction_id,
            "kind": Kind.INTERACTION.value,
            "cause_id": drug_id,
            "partner_id": other_id,
            **_cells(shapes.grid, added * probability, scaled * probability),
            "credited": 1.0,
            "low": 0.0,
            "high": 2.0,
        }


def _ceded_by_rivals(findings: list[Findings], pairs: Pairs, verdict: Verdict) -> list[dict[Cause, float]]:
    """By reaction, what each rival gives up where a leaflet or expert raises a drug above its share."""
    gained = np.maximum(verdict.probability - pairs.own_share, 0)
    by_reaction = np.split(gained, np.cumsum([len(each.drugs) for each in findings])[:-1])
    return [
        {
            rival: float(gains[np.searchsorted(each.drugs, drug)])
            for drug, rivals in sorted(each.rivals.items())
            for rival in rivals
        }
        for each, gains in zip(findings, by_reaction, strict=True)
    ]


def _background(
    records: Records, findings: list[Findings], ceded: list[dict[Cause, float]]
) -> Iterator[Columns]:
    for each, given_up in zip(findings, ceded, strict=True):
        for term, (size, by_records) in each.background.items():
            share = max(by_records - given_up.get(term.cause, 0), 0)
            shapes = records.windows[term.cause.kind].shapes
            cause_id, partner_id = records.key(term.cause)
            weights = shapes.weights[term.shape] * share
            if term.cause.kind is Kind.STAY:
                # A stay's first day gathers the episodes that are dated to the stay, which it did not cause.
                weights = weights * (shapes.grid.first_day > 0)
            yield {
                "reaction_concept_id": each.reaction_id,
                "kind": term.cause.kind.value,
                "cause_id": cause_id,
                "partner_id": partner_id,
                **_cells(shapes.grid, size.added * weights, size.scaled * weights),
                "credited": 1.0,
                "low": float(share > 0.95),
                "high": 1 / max(share, 1e-3),
            }


def _cells(grid: Grid, added: Floats, scaled: Floats) -> Columns:
    return {
        "first_day": grid.first_day,
        "last_day": grid.last_day,
        "first_day_after_stop": grid.first_day_off,
        "last_day_after_stop": grid.last_day_off,
        "added": added,
        "scaled": scaled,
    }
