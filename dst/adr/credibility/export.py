"""The stored network as a pgmpy model, for CPTs, queries and export."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData

if TYPE_CHECKING:
    import pandas as pd
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

STATES = ["no", "yes"]


def bayesian_network(db: Database) -> DiscreteBayesianNetwork:
    """The published run's arcs of strength above one half, with their probability tables.

    Nodes are named like `drug_warfarin`, `disease_Cirrhosis` and `reaction_Bleeding`, with states no and yes.
    """
    from pgmpy.models import DiscreteBayesianNetwork

    arcs = db.read("results.adr_arc").to_pandas()
    arcs = arcs[arcs["in_network"].astype(bool)].sort_values(["reaction_concept_id", "slot"])
    if arcs.empty:
        raise TooLittleData("The network has no arcs: run `sequela adr` first, or with more patients.")
    cells = db.read("results.adr_network_cell").to_pandas()
    arcs["parent"] = _node_names(arcs["parent_kind"] + "_" + arcs["parent_name"], arcs["parent_concept_id"])
    arcs["reaction"] = _node_names("reaction_" + arcs["reaction_name"], arcs["reaction_concept_id"])

    model = DiscreteBayesianNetwork(list(zip(arcs["parent"], arcs["reaction"], strict=True)))
    for arc in arcs.drop_duplicates("parent").itertuples():
        model.add_cpds(_table(arc.parent, np.array([arc.parent_records / arc.records]), []))
    for reaction_id, parents in arcs.groupby("reaction_concept_id"):
        model.add_cpds(_reaction_table(parents, cells[cells["reaction_concept_id"] == reaction_id]))
    model.check_model()
    return model


def _node_names(names: pd.Series, concept_ids: pd.Series) -> pd.Series:
    """Names that file formats such as BIF accept, with the concept id added where two would clash."""
    names = names.str.replace(r"\W+", "_", regex=True).str.strip("_")
    shared = concept_ids.groupby(names).transform("nunique") > 1
    return names.mask(shared, names + "_" + concept_ids.astype(str))


def _reaction_table(parents: pd.DataFrame, cells: pd.DataFrame) -> TabularCPD:
    shape = (len(STATES),) * len(parents)
    columns = tuple(cells["pattern"].to_numpy() >> slot & 1 for slot in parents["slot"])
    records, cases = np.zeros(shape), np.zeros(shape)
    records[columns], cases[columns] = cells["records"], cells["cases"]
    # One extra record at the overall rate gives patterns that were never seen that rate.
    shares = (cases + cases.sum() / records.sum()) / (records + 1)
    return _table(parents["reaction"].iloc[0], shares.ravel(), list(parents["parent"]))


def _table(node: str, shares: np.ndarray, parents: list[str]) -> TabularCPD:
    from pgmpy.factors.discrete import TabularCPD

    return TabularCPD(
        node,
        len(STATES),
        [1 - shares, shares],
        evidence=parents,
        evidence_card=[len(STATES)] * len(parents),
        state_names=dict.fromkeys([node, *parents], STATES),
    )
