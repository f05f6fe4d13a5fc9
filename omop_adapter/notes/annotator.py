"""Finds mentions and their context in batches of texts. It needs no database, so it can run anywhere."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_adapter.notes.context import CueRules
from omop_adapter.notes.dictionary import Linker
from omop_adapter.notes.glossary import ConceptTable, Meaning
from omop_adapter.notes.layout import Layout
from omop_adapter.notes.sections import SectionFinder
from omop_adapter.notes.spans import Spans, inside, merge
from omop_adapter.notes.tokens import Positions, Tokens
from omop_adapter.notes.wording import describe_wording

# Large enough to hide the cost of each NumPy call, small enough to keep memory flat.
BATCH_BYTES = 4 << 20
# A text is never split, so its size sets the memory needed. Callers keep longer ones away.
MAX_TEXT_CHARACTERS = 10_000_000

# Rules look up to two tokens to either side, so two blank texts keep each real one from the next.
_STRIDE = 3


class Annotator:
    """Applies the context rules to what a linker finds. `meanings` says what each of its labels means."""

    def __init__(self, linker: Linker, meanings: Sequence[Meaning]) -> None:
        self._linker = linker
        self._concepts = ConceptTable(meanings)

    def read(self, texts: pa.Array) -> pa.Table:
        """One row per mention and concept, in the order of the texts. Offsets count characters."""
        return pa.concat_tables(self._read_batch(batch, first) for first, batch in _batches(texts))

    def _read_batch(self, texts: pa.Array, first_index: int) -> pa.Table:
        cue_rules, section_finder = _rules()
        texts = _padded(texts)
        tokens = Tokens(texts)
        layout = Layout(tokens)
        mentions = self._linker.find(texts, tokens, layout.barriers)
        sections = section_finder.find(tokens, layout, mentions)
        sentences = merge(layout.sentences, sections.start)
        flags = cue_rules.apply(tokens, layout, sentences, mentions, self._concepts.is_drug[mentions.label])

        kinds = section_finder.kinds
        section = _section_of(mentions, sections, len(kinds))
        for index, kind in enumerate(kinds):
            for flag in kind.sets:
                flags[flag] |= section == index
        section_names = np.array([*(kind.name for kind in kinds), None])
        start, end = tokens.characters(mentions.start, mentions.end)
        rows = pa.table(
            {
                "text_index": tokens.text_of(mentions.start) // _STRIDE + first_index,
                "start": start,
                "end": end,
                "text": tokens.quote(mentions.start, mentions.end),
                "section": pa.array(section_names, pa.string()).take(section),
                **flags,
                **describe_wording(tokens, sentences, mentions.start, section),
                "listed": layout.in_bare_item(mentions.start) | (section_names == "medications")[section],
            }
        )
        return self._concepts.attach(rows, mentions.label)


@cache
def _rules() -> tuple[CueRules, SectionFinder]:
    return CueRules(), SectionFinder()


def _padded(texts: pa.Array) -> pa.Array:
    """The texts, with blank ones before, between and after them."""
    order = np.full((len(texts) + 1) * _STRIDE - 1, len(texts))
    order[_STRIDE - 1 :: _STRIDE] = np.arange(len(texts))
    return pa.concat_arrays([texts.cast(pa.large_string()), pa.array([" "], pa.large_string())]).take(order)


def _section_of(mentions: Spans, sections: Spans, outside: int) -> Positions:
    latest = np.searchsorted(sections.start, mentions.start, side="right") - 1
    labels = np.append(sections.label, outside)[latest]
    return np.where(inside(mentions.start, sections.start, sections.end), labels, outside)


def _batches(texts: pa.Array) -> Iterator[tuple[int, pa.Array]]:
    """Runs of whole texts of about BATCH_BYTES, each with the index of its first text."""
    sizes = pc.binary_length(texts).fill_null(0).to_numpy()
    batch_numbers = np.cumsum(sizes, dtype=np.int64) // BATCH_BYTES
    starts = [0, *(np.flatnonzero(np.diff(batch_numbers)) + 1).tolist()]
    for start, end in zip(starts, [*starts[1:], len(texts)], strict=True):
        yield start, texts[start:end]
