import gzip
import json

import pytest

from dst.adr.knowledge.formats import read_leaflets
from omop_adapter.errors import InputError
from omop_adapter.terms.concepts import Concept
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.lexicon import builtin_findings

LABEL = """\
1 INDICATIONS AND USAGE
Relieves headache.

6 ADVERSE REACTIONS
Nausea was common in patients with diarrhea. It may cause dizziness. There was no vomiting.

10 OVERDOSAGE
Seizures followed large doses.
"""


def listed(path):
    return {
        (drug.label, reaction.label) for each in read_leaflets(path) for drug, reaction in each.frequencies
    }


def test_only_what_a_label_names_as_a_reaction_is_listed(saved):
    assert listed(saved(LABEL, "valproic_acid.txt")) == {
        ("valproic acid", "Nausea"),
        ("valproic acid", "Dizziness"),
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", 'drug,section,text\naspirin,,"Nausea, often."\naspirin,Indications,Headache\n'),
        ("labels.json", '[{"drug": "aspirin", "text": "Nausea, often."}]'),
        ("pairs.txt", "drug\treaction\naspirin\tNausea\n"),
    ],
)
def test_texts_come_in_tables_and_json_too(saved, name, text):
    assert listed(saved(text, name)) == {("aspirin", "Nausea")}


@pytest.mark.parametrize(("text", "cause"), [("[{", "not valid JSON"), ('[{"drug": "a"}]', "entry 1: needs")])
def test_faulty_json_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        listed(saved(text, "labels.json"))


def test_agreement_with_the_annotated_fda_labels(shared_data):
    """Pairs of label and built-in finding. The rules were written on the other half of the labels."""
    path = shared_data / "adr-fda-labels" / "demner-fushman-train-labels.json.gz"
    sections = json.loads(gzip.decompress(path.read_bytes()))
    held_out = set(sorted({section["label_id"] for section in sections})[1::2])
    index = FindingIndex(builtin_findings())
    annotated, beyond_lexicon = set(), set()
    for section in (section for section in sections if section["label_id"] in held_out):
        for wording, preferred_term, _, lowest_term, *_ in section["adverse_events"]:
            names = [name for name in (wording, preferred_term, lowest_term) if isinstance(name, str)]
            entries = set().union(*(index.match(Concept(0, name)) for name in names))
            annotated |= {(section["label_id"], entry.name) for entry in entries}
            beyond_lexicon |= set() if entries else {(section["label_id"], preferred_term)}

    found = {pair for pair in listed(path) if pair[0] in held_out}
    precision, recall = (len(found & annotated) / len(pairs) for pairs in (found, annotated))
    print(f"{len(annotated)=} {len(beyond_lexicon)=} {precision=:.3f} {recall=:.3f}")
    assert precision > 0.8
    assert recall > 0.85
