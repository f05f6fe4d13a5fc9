"""Find the reactions that the text of a drug's label lists."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dst.adr.knowledge import tables
from dst.adr.knowledge.pairs import PairList, named
from omop_adapter.errors import InputError
from omop_adapter.files.layout import decode, name_key
from omop_adapter.files.limits import MAX_LABEL_BYTES, MIB
from omop_adapter.files.sources import Source
from omop_adapter.files.tabular import Column, Kind, TableFile, read_rows
from omop_adapter.terms.lexicon import builtin_findings

_DRUG = Column("drug", aliases=("drug_name", "ingredient", "label_id"), required=True)
_TEXT = Column("text", Kind.VERBATIM, aliases=("label_text", "section_text"))
_SECTION = Column("section", aliases=("section_name",))

# The sections of US prescribing information, European summaries and package leaflets.
_ABOUT_REACTIONS = (
    r"adverse (?:drug )?(?:reactions|effects|events)|(?:possible )?side[ -]effects|undesirable effects"
    r"|boxed warnings?|(?:special )?warnings(?: and precautions(?: for use)?)?"
)
_ABOUT_OTHER_THINGS = (
    r"(?:therapeutic )?indications?(?: and usage)?|uses|what .{1,40} is used for|contra-?indications"
    r"|dosage\b.{0,30}|posology\b.{0,30}|how to (?:take|use|store)\b.{0,40}"
    r"|what you need to know before .{1,50}|drug interactions|interaction with other .{1,60}"
    r"|use in specific populations|fertility, pregnancy.{0,20}"
    r"|overdos(?:e|age)|description|clinical (?:pharmacology|studies)|pharmacological properties"
    r"|nonclinical toxicology|how supplied.{0,30}|patient counseling information"
)
_HEADING = re.compile(
    rf"^[ \t#*\d.]{{0,16}}(?:(?P<reactions>{_ABOUT_REACTIONS})|{_ABOUT_OTHER_THINGS})[ \t*]{{0,8}}(?::|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
# Words before a finding that make it the disease under treatment, or a risk factor.
_NAMES_THE_PATIENTS = re.compile(
    r"\b(?:(?:patients|subjects|adults|children|women|men|those|people) with"
    r"|(?:treatment|management|prevention|prophylaxis|relief) (?:of|for)|to (?:treat|prevent|relieve)"
    r"|indicated for|history of|pre-?existing|underlying|risk factors?\b[^.]{0,60})"
    r"(?:\s+[\w/-]+,?){0,3}\s+$",
    re.IGNORECASE,
)
_CONTEXT_CHARACTERS = 100


@dataclass(frozen=True)
class Label:
    drug: str
    text: str
    section: str | None = None


def is_label_text(source: Source) -> bool:
    suffix = Path(source.filename).suffix.lower()
    if suffix == ".json":
        return True
    if tables.is_pair_table(source):
        return False
    return suffix in (".txt", ".md") or TableFile(source, [_DRUG, _TEXT]).has(_TEXT)


def read_label_texts(sources: Sequence[Source]) -> list[PairList]:
    lists = []
    for source in sources:
        pairs = PairList(source.filename, "label text")
        for drug, reaction in listed_reactions(list(_labels(source))):
            pairs.add(named(drug), named(reaction))
        lists.append(pairs)
    return lists


def listed_reactions(labels: Sequence[Label]) -> set[tuple[str, str]]:
    """Each label's drug, with the built-in findings that it names as reactions.

    A label says what *may* happen, so unlike in a note a hypothetical mention counts.
    """
    from omop_adapter.notes.annotation import annotate

    passages = [(label.drug, passage) for label in labels for passage in _passages(label)]
    mentions = annotate([passage for _, passage in passages], builtin_findings())
    listed = set()
    for mention in mentions[~mentions["negated"]].itertuples():
        drug, passage = passages[mention.text_index]
        before = passage[max(mention.start - _CONTEXT_CHARACTERS, 0) : mention.start]
        if not _NAMES_THE_PATIENTS.search(before):
            listed.add((drug, mention.term))
    return listed


def _passages(label: Label) -> Iterator[str]:
    """The parts of a label that are about reactions: all of it, if it has no headings."""
    text = f"{label.section}\n{label.text}" if label.section else label.text
    headings = list(_HEADING.finditer(text))
    if not headings:
        yield text
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    yield from (
        text[heading.end() : end]
        for heading, end in zip(headings, ends, strict=False)
        if heading["reactions"]
    )


def _labels(source: Source) -> Iterator[Label]:
    path = Path(source.filename)
    if path.suffix.lower() == ".json":
        yield from _json_labels(source)
    elif path.suffix.lower() in (".txt", ".md"):
        yield Label(path.stem.replace("_", " "), _whole_text(source))
    else:
        yield from (Label(**row) for _, row in read_rows(source, [_DRUG, _TEXT, _SECTION]) if row["text"])


def _json_labels(source: Source) -> Iterator[Label]:
    try:
        records = msgspec.json.decode(_whole_text(source))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name}: is not valid JSON ({error})") from None
    for number, record in enumerate(records if isinstance(records, list) else [records], 1):
        items = record.items() if isinstance(record, dict) else ()
        texts = {name_key(key): value for key, value in items if isinstance(value, str)}
        drug, text, section = (
            next(filter(None, map(texts.get, c.keys)), None) for c in (_DRUG, _TEXT, _SECTION)
        )
        if drug is None or text is None:
            raise InputError(f'{source.name}, entry {number}: needs a "drug" and a "text"')
        yield Label(drug, text, section)


def _whole_text(source: Source) -> str:
    with source.open() as stream:
        raw = stream.read(MAX_LABEL_BYTES + 1)
    if len(raw) > MAX_LABEL_BYTES:
        raise InputError(f"{source.name}: is larger than {MAX_LABEL_BYTES // MIB} MiB; split it")
    return decode(raw, source, 1).removeprefix("\ufeff")
