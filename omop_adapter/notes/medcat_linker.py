"""Lets MedCAT find the mentions, for the same context rules to judge."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from omop_adapter.notes.spans import Spans, without_overlaps
from omop_adapter.notes.tokens import Positions, Tokens


class MedcatLinker:
    """`labels` gives the label for each of the model's concept codes; mentions of others are only counted."""

    def __init__(self, model: Any, labels: Mapping[str, int]) -> None:
        self._model = model
        self._labels = labels
        self.unlinked = 0

    def find(self, texts: pa.Array, tokens: Tokens, barriers: Positions) -> Spans:
        found = []
        for index, text in enumerate(texts.to_pylist()):
            entities = self._model.get_entities(text)["entities"].values() if text and text.strip() else ()
            linked = [entity for entity in entities if entity["cui"] in self._labels]
            self.unlinked += len(entities) - len(linked)
            found += [(index, each["start"], each["end"], self._labels[each["cui"]]) for each in linked]
        text_index, start, end, label = np.array(found, np.int64).reshape(-1, 4).T
        mentions = Spans(*tokens.covering(text_index, start, end), label)
        # A model may be set to report nested entities too.
        return without_overlaps(mentions[np.lexsort((mentions.label, -mentions.end, mentions.start))])
