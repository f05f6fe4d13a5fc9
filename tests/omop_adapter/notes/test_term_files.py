import gzip

import pytest

from omop_adapter.errors import InputError
from omop_adapter.notes.annotation import annotate
from omop_adapter.notes.names import searchable
from omop_adapter.notes.obo import OboTerm, read_obo
from omop_adapter.notes.term_files import read_terms

ONTOLOGY = r"""format-version: 1.2

[Term]
id: X:1
name: Dry mouth\, severe ! a comment
synonym: "the \"cotton\" mouth" EXACT layperson []
synonym: "thirst" RELATED []
xref: SNOMEDCT_US:87715008 "Xerostomia"
is_a: X:0 {source="a"} ! Mouth symptom

[Typedef]
id: part_of
name: part of

[Term]
id: X:2
name: obsolete thing
is_obsolete: true
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obo", ONTOLOGY.encode()),
        ("a.obo", ONTOLOGY.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.obo.gz", gzip.compress(ONTOLOGY.encode())),
    ],
    ids=["plain", "windows", "gzip"],
)
def test_obo_escapes_comments_and_obsolete_terms(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_obo(tmp_path / name) == [
        OboTerm("X:1", "Dry mouth, severe", ('the "cotton" mouth',), ("X:0",), ("SNOMEDCT_US:87715008",))
    ]
    assert read_terms(tmp_path / name)[0].codes == (("SNOMED", "87715008"),)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obo", b"<html>", r"a\.obo: no \[Term\]"),
        ("a.obo", b"\n[Term]\nname: x", "line 2: it has no id"),
        ("a.obo", b"[Term]\nid: X:1\nname: x\nsynonym: y", "line 1: a synonym is not in double quotes"),
        ("a.obo", b"[Term]\nid: X:1\nname: caf\xe9", "UTF-8"),
        ("a.csv", b"term,domain\nrash,Planet\n", "line 2: domain must be"),
        ("a.csv", b"term,concept_id\nrash,1\n,2\n", "line 3: needs the words"),
        ("a.csv", b"term,concept_id\nrash,C01\n", "line 2: concept_ids must be whole numbers"),
        ("a.csv", b"term,domain\n", "no terms"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_terms(tmp_path / name)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "terms.csv"
    rows = "Term;Concept ID;Domain;Synonyms\r\nBrain zaps;12;;zaps|head shocks\r\nZorblax;;drug;\r\n"
    path.write_bytes(rows.encode("utf-8-sig"))
    mentions = annotate("Head shocks on zorblax.", path)
    assert mentions[["term", "domain"]].to_numpy().tolist() == [
        ["Brain zaps", "Condition"],
        ["Zorblax", "Drug"],
    ]
    assert mentions["concept_id"][0] == 12


def test_hpo_gives_lay_synonyms_and_no_modifiers(shared_data):
    path = shared_data / "lexicon-symptoms" / "hp.obo.gz"
    mentions = annotate("All left sided, mild and episodic: ringing in the ears and hair loss.", path)
    assert list(mentions["term"]) == ["Tinnitus", "Alopecia"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Neck sprain (disorder)", "Neck sprain"),
        ("ROD - Renal osteodystrophy", "Renal osteodystrophy"),
        ("Tinnitus, unspecified", "Tinnitus"),
        ("Problem", None),
        ("Fitting", None),
        ("Glucose", None),
        ("ASD", None),
        ("No pain", None),
        ("Family history of stroke", None),
    ],
)
def test_names_from_a_vocabulary_are_cleaned_or_refused(written, expected):
    assert searchable(written) == expected
