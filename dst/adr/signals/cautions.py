"""What a reader should know of a pair whose estimate stands."""

import numpy as np
import pyarrow as pa

from dst.adr.arrays import Flags
from dst.adr.causes.same_day import TREATMENT
from dst.adr.signals.inference import Inference
from dst.adr.signals.pairs import Pairs
from omop_adapter.database import Database

COMMON_SHARE = 0.1
# A reaction is often fatal if this share of its episodes come within so many days of death.
FATAL_SHARE, FATAL_DAYS = 0.1, 14

FAILED_CONTROL = "This pair is one of your negative controls, so bias that Sequela cannot see may explain it."
WITHDRAWAL = "The excess comes after the drug is stopped."
FIRST_DAY_SET_ASIDE = "Episodes on the first day are taken as the reason for the drug."
FATAL = "Death often follows this reaction, which can make a recent drug look guilty."
COMMON = "Over a tenth of patients have this reaction, which biases the ratio if it cannot recur."


def reasons(db: Database, pairs: Pairs, inference: Inference, is_flagged_control: Flags) -> pa.Array:
    """By pair: why it is withheld, or else every caution that applies."""
    reactions = db.fetch("adr/signals/reaction_shares", days=FATAL_DAYS).to_pandas()
    reactions = reactions.set_index("reaction_concept_id").reindex(pairs.reaction_id)
    cautions = {
        FAILED_CONTROL: is_flagged_control,
        WITHDRAWAL: inference.window.first_day_off > 0,
        FIRST_DAY_SET_ASIDE: pairs.first_day_log_odds <= TREATMENT,
        FATAL: reactions["before_death"] > FATAL_SHARE,
        COMMON: reactions["of_patients"] > COMMON_SHARE,
    }
    texts, applies = np.array(list(cautions)), np.column_stack(list(cautions.values()))
    worded = zip(inference.withheld.tolist(), applies, strict=True)
    return pa.array([withheld or " ".join(texts[row]) or None for withheld, row in worded], pa.string())
