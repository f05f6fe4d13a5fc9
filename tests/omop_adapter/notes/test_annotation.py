import pickle
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from omop_adapter.errors import InputError
from omop_adapter.notes import annotator
from omop_adapter.notes.annotation import annotate
from omop_adapter.notes.dictionary import Dictionary
from omop_adapter.notes.glossary import Concept
from omop_adapter.terms.lexicon import Entry

CONTRACT = ["text_index", "term", "start", "end", "negated", "historical", "hypothetical", "other_person"]


def found(text, terms):
    return list(annotate(text, terms)["text"])


@pytest.mark.parametrize(("texts", "terms"), [([], ["rash"]), (["", None, " "], ["rash"]), (["rash"], [])])
def test_nothing_found_is_an_empty_frame_with_every_column(texts, terms):
    mentions = annotate(texts, terms)
    assert list(mentions.columns[:8]) == CONTRACT
    assert mentions.empty


def test_text_index_is_the_position_whatever_the_labels_of_a_series():
    texts = pd.Series(["rash", float("nan"), "well", "a rash"], index=[9, 7, 5, 3])
    assert annotate(texts, ["rash"])[["text_index", "start", "end"]].to_numpy().tolist() == [
        [0, 0, 4],
        [3, 2, 6],
    ]


@settings(max_examples=80)
@given(st.lists(st.tuples(*[st.text(st.characters(), max_size=12)] * 2), min_size=1, max_size=3))
def test_offsets_count_characters_in_any_unicode(surroundings):
    texts = [f"{before} \u00d6dem {after}" for before, after in surroundings]
    mentions = annotate(texts, ["\u00f6dem"])
    expected = [[index, len(before) + 1, len(before) + 5] for index, (before, _) in enumerate(surroundings)]
    assert mentions[["text_index", "start", "end"]].to_numpy().tolist() == expected


PIECES = [
    "no",
    "if",
    "rash",
    "chest",
    "pain",
    "Allergies",
    "mother",
    "1",
    *" \n\n:;,.-()#'\u2019\u2010\u00a0",
]


@settings(max_examples=80)
@example(["rash (", "no 1) rash"])
@example(["rash:", "no\nRash"])
@given(
    st.lists(st.lists(st.sampled_from(PIECES + [" "] * 6), max_size=14).map("".join), min_size=2, max_size=4)
)
def test_texts_in_a_batch_do_not_affect_each_other(texts):
    reader = annotator.Annotator(Dictionary(["rash", "chest pain"]), [(Concept(1, "", "Condition"),)] * 2)
    together = reader.read(pa.array(texts)).to_pylist()
    apart = [
        row | {"text_index": index}
        for index, text in enumerate(texts)
        for row in reader.read(pa.array([text])).to_pylist()
    ]
    assert together == apart
    assert all(texts[row["text_index"]][row["start"] : row["end"]] == row["text"] for row in together)


@pytest.mark.parametrize(
    ("term", "written"),
    [
        ("chest pain", "CHEST   PAIN"),
        ("chest pain", "chest\r\npain"),
        ("chest pain", "chest\u00a0pains"),
        ("short-term memory loss", "short term memory loss"),
        ("short term memory loss", "short\u2011term memory loss"),
        ("Crohn's disease", "Crohn\u2019s disease"),
        ("Crohn disease", "Crohn's disease"),
        ("Meniere disease", "M\u00e9ni\u00e8re disease"),
        ("diarrhea", "diarrhoea"),
        ("oedema", "edema"),
        ("edema", "oedema"),
        ("tumor", "tumour"),
        ("rash", "rashes"),
        ("CHF", "chf"),
        ("\u0442\u043e\u0448\u043d\u043e\u0442\u0430", "\u0422\u043e\u0448\u043d\u043e\u0442\u0430"),
        ("\u982d\u75db", "\u982d\u75db"),
    ],
)
def test_spellings_of_a_term(term, written):
    assert found(f"\u4eca {written}, today", [term]) == [written]


def test_only_whole_words_match_and_the_longest_wins():
    assert found("A crash in Spain left chest pain, pain.", ["rash", "pain", "chest pain"]) == [
        "chest pain",
        "pain",
    ]


def test_a_term_does_not_span_paragraphs_or_texts():
    assert found(["chest\n\npain", "chest\nPain", "chest", "pain"], ["chest pain"]) == []


def test_an_abbreviation_that_is_also_a_word_needs_capitals():
    assert found("All is well, Ms Lee has ALL and MS.", ["ALL", "MS"]) == ["ALL", "MS"]


def test_a_plural_that_is_a_term_itself_keeps_its_name():
    assert list(annotate("fever, fevers", ["fever", "fevers"])["term"]) == ["fever", "fevers"]


@pytest.mark.parametrize(
    ("terms", "concept_id"),
    [
        ({"nausea": ["queasy", "sick"]}, pd.NA),
        ({"nausea": "queasy"}, pd.NA),
        ({2**60 + 1: ["nausea", "queasy"], "rash": None}, 2**60 + 1),
        ([Entry("nausea", "Condition", ("queasy",), (7,))], 7),
    ],
)
def test_terms_as_mappings_and_entries(terms, concept_id):
    first = annotate("Felt queasy, rash.", terms).iloc[0]
    assert (first["term"], str(first["concept_id"])) == ("nausea", str(concept_id))


def test_the_lexicon_is_the_default_and_a_combination_is_each_ingredient():
    assert set(annotate("Threw up after Percocet.")["term"]) == {"Vomiting", "oxycodone", "acetaminophen"}


@pytest.mark.parametrize(
    ("texts", "terms", "message"),
    [
        (["ok", 3], ["rash"], "Text 1 is of type int"),
        (pd.DataFrame({"rash": ["a"]}), ["rash"], "not a table"),
        (["x" * 10_000_001], ["rash"], "Text 0 is longer than"),
        (["ok"], ["rash", " "], "A term must be"),
        (["ok"], "no-such-file.csv", "no-such-file.csv"),
    ],
)
def test_bad_input_is_named(texts, terms, message):
    with pytest.raises(InputError, match=message):
        annotate(texts, terms)


def test_batches_change_nothing(monkeypatch):
    texts = ["No rash.", "", "A long story about a rash. " * 9, "Mother has a rash."] * 3
    whole = annotate(texts, ["rash"])
    monkeypatch.setattr(annotator, "BATCH_BYTES", 20)
    pd.testing.assert_frame_equal(annotate(texts, ["rash"]), whole)


def test_an_annotator_can_be_sent_to_another_process():
    reader = annotator.Annotator(Dictionary(["rash"]), [(Concept(1, "Rash", "Condition"),)])
    assert pickle.loads(pickle.dumps(reader)).read(pa.array(["No rash."]))["negated"].to_pylist() == [True]


def test_the_annotator_imports_no_database():
    check = "import sys, omop_adapter.notes.annotation; print({'duckdb', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
