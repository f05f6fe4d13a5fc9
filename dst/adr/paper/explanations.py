"""SHAP values of the forests: overall, per reaction and per case, for a bounded number of cases."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dst.adr.paper.forest import ReactionForests
from omop_adapter.database import Database

# Per fold, shared among the reactions: this many cases at random, and as many with the highest probability.
CASES_PER_FOLD = 300
FEATURES_PER_CASE = 8
REMAINDER = "other features"
CASE = ["episode_id", "drug_concept_id"]


def explain(forests: ReactionForests, scored: pd.DataFrame) -> list[pd.DataFrame]:
    """For each reaction with a forest, a frame with a row per explained case and feature."""
    if not forests.forests:
        return []
    from shap import TreeExplainer

    count = max(CASES_PER_FOLD // len(forests.forests), 1)
    frames = []
    for reaction, cases in scored.dropna(subset="forest_probability").groupby("reaction_concept_id"):
        # Rows of one episode share a draw, and are kept together so as not to favour any drug.
        at_random = cases.nsmallest(count, "draw", keep="all").index
        chosen = cases.loc[at_random.union(cases.nlargest(count, "forest_probability").index)]
        features = forests.features(chosen)
        explainer = TreeExplainer(forests.forests[reaction])
        frame = chosen[[*CASE, "person_id", "reaction_concept_id", "forest_probability"]].assign(
            at_random=chosen.index.isin(at_random), base_value=explainer.expected_value[1]
        )
        frames.append(
            frame.loc[frame.index.repeat(features.shape[1])].assign(
                feature=np.tile(forests.feature_names, len(chosen)),
                feature_value=features.ravel().astype(float),
                shap=explainer.shap_values(features)[..., 1].ravel(),
            )
        )
    return frames


def store_explanations(db: Database, run_id: int, frames: list[pd.DataFrame]) -> None:
    """Fill adr_shap from the cases drawn at random, and adr_case_shap from all that were explained."""
    if not frames:
        return
    values = pd.concat(frames, ignore_index=True)
    values["place"] = (
        values["shap"].abs().groupby([values[key] for key in CASE]).rank("first", ascending=False)
    )
    db.upload("work.shap", pa.Table.from_pandas(values, preserve_index=False))
    db.insert("results.all_adr_shap", "paper/shap_summary", run_id=run_id)
    db.insert(
        "results.all_adr_case_shap",
        "paper/shap_cases",
        run_id=run_id,
        features=FEATURES_PER_CASE,
        remainder=REMAINDER,
    )
