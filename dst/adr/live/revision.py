"""Folds opinions that came after a run into its signals, as the run itself would have."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from dst import Mass
from dst.adr.arrays import Floats, Ints
from dst.adr.evidence import FRAME, Opinions, Verdict, combine, mass_columns
from omop_adapter.database import Database

_PAIR = ["drug_concept_id", "reaction_concept_id"]


def stage_basis(
    db: Database, keys: Mapping[str, Ints], records: Mass, leaflet: Mass, unaided: Floats, verdict: Verdict
) -> None:
    """Make work.pair_basis: what `combine` was given besides opinions, and what it gave, unrounded."""
    masses = {
        f"{source}_{name}": values
        for source, mass in (("records", records), ("leaflet", leaflet))
        for name, values in mass_columns(mass).items()
    }
    db.upload("work.pair_basis", pa.table({**keys, **masses, "unaided": unaided, **verdict._asdict()}))


def revise_pairs(db: Database, run_id: int, basis: pa.Table, opinions: pa.Table) -> None:
    """Rewrite the belief and the experts' evidence of each pair on which there are `opinions`."""
    opinions = opinions.filter(opinions["episode_id"].is_null()).join(basis, _PAIR, join_type="left semi")
    if not len(opinions):
        return
    pairs = basis.join(opinions, _PAIR, join_type="left semi")
    numbered = pairs.select(_PAIR).append_column("row", pa.array(np.arange(len(pairs))))
    opinions = opinions.join(numbered, _PAIR)
    stated = Opinions.read(opinions, opinions["row"].to_numpy())
    verdict = combine(_mass(pairs, "records"), stated, _mass(pairs, "leaflet"), pairs["unaided"].to_numpy())
    db.upload("work.revised_pair", pa.table(pairs.select(_PAIR).to_pydict() | verdict._asdict()))
    db.upload(
        "work.expert_mass",
        pa.table(opinions.select([*_PAIR, "author"]).to_pydict() | mass_columns(stated.masses)),
    )
    db.execute("live/revise_pairs", run_id=run_id)


def _mass(pairs: pa.Table, source: str) -> Mass:
    causes, does_not, unknown = (
        pairs[f"{source}_m_{name}"].to_numpy() for name in ("causes", "not", "unknown")
    )
    return Mass(FRAME, {"causes": causes, "not": does_not, ...: unknown})
