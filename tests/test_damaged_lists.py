"""The lists, ontologies, formulas and studies that users write are read or refused, whatever they hold."""

import json
import random
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.modelling.formulas import parse_formula
from analytics.reading import read_table
from dst.adr.knowledge.formats import read_leaflets
from dst.adr.knowledge.frequencies import parse_frequency
from omop_adapter.errors import InputError
from omop_adapter.notes.obo import OboTerm, read_obo
from omop_adapter.notes.term_files import read_terms
from sequela.studies.definition import read_study
from tests.damage import EFFORT, damaged_copies, with_one_odd_value

ONSIDES = {
    "product_adverse_effect.csv": "product_label_id,effect_meddra_id\n1,10028813\n",
    "product_to_rxnorm.csv": "label_id,rxnorm_product_id\n1,2\n",
    "vocab_rxnorm_ingredient_to_product.csv": "product_id,ingredient_id\n2,1191\n",
    "vocab_rxnorm_ingredient.csv": "rxnorm_id,rxnorm_name\n1191,aspirin\n",
    "vocab_meddra_adverse_effect.csv": "meddra_id,meddra_name\n10028813,Nausea\n",
}
SIDER = {
    "meddra_freq.tsv": "CID100002244\tCID0\tC0027497\t\t5%\t0.05\t0.05\tPT\tC0027497\tNausea\n",
    "drug_names.tsv": "CID100002244\taspirin\n",
}
OBO = '[Term]\nid: A:1\nname: Rash ! red\nsynonym: "Exanthem" EXACT []\nis_a: A:2\nxref: UMLS:C1\n'
SAMPLES = {
    "pairs": (
        read_leaflets,
        {"a.csv": "drug,reaction_concept_id,frequency\naspirin,31967,1/20\n1,2,1-10%\n"},
    ),
    "reference set": (
        read_leaflets,
        {"a.csv": "targetId,outcomeId,outcomeName,groundTruth\n1;2,3,OMOP A 1,1\n"},
    ),
    "label": (read_leaflets, {"aspirin.txt": "Indications: pain\n6 ADVERSE REACTIONS\nNausea, no rash.\n"}),
    "labels": (read_leaflets, {"a.json": '[{"drug": "aspirin", "text": "Nausea \\ud83d\\ude00"}]'}),
    "SIDER": (read_leaflets, SIDER),
    "OnSIDES 2": (
        read_leaflets,
        {"a.csv": "ingredients_rxcuis,pt_meddra_id,pt_meddra_term\n1191,1,Nausea\n"},
    ),
    "OnSIDES 3": (read_leaflets, ONSIDES),
    "terms": (read_terms, {"a.csv": "term,domain,concept_id,synonyms,gap_days\nrash,Condition,1|2+,a|b,3\n"}),
    "ontology": (read_terms, {"a.obo": OBO}),
    "any table": (read_table, {"a.csv": ",n,day,ward,died\n0,1.5,31/01/2024,A,true\n1,2,,B,false\n"}),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", SAMPLES)
def test_damaged_files_are_read_or_refused(tmp_path, kind):
    read, files = SAMPLES[kind]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert len(read(tmp_path))
    for name, text in files.items():
        for copy in damaged_copies(text.encode(), 30 // len(files)):
            (tmp_path / name).write_bytes(copy)
            with suppress(InputError):
                read(tmp_path)
        (tmp_path / name).write_text(text)


words = st.text('ab é!{}"\\:[', min_size=1).map(lambda text: f"x{text}x")


@settings(max_examples=40 * EFFORT)
@given(name=words, synonym=words, line_end=st.sampled_from(["\n", "\r\n", "\n  "]))
def test_an_obo_term_comes_back_as_it_was_planted(tmp_path_factory, name, synonym, line_end):
    escapes = {ord(sign): f"\\{sign}" for sign in '!{}"\\:'}
    lines = [
        *("format-version: 1.4", "[Term]", "id: A:1", f"name: {name.translate(escapes)} ! a comment"),
        *(f'synonym: "{synonym.translate(escapes)}" EXACT [] {{a="b"}}', 'synonym: "broad" BROAD []'),
        *("is_a: A:2 ! parent", "[Typedef]", "id: part_of", "name: part of"),
    ]
    path = tmp_path_factory.getbasetemp() / "planted.obo"
    path.write_bytes(line_end.join(lines).encode())
    assert read_obo(path) == [OboTerm("A:1", name, (synonym,), ("A:2",), ())]


@given(st.integers(1, 9999))
def test_a_frequency_is_the_same_in_every_notation(count):
    percent = f"{count / 100:.2f}"
    spellings = [
        f"{count / 10_000:.4f}",
        f"{percent}%",
        f"{percent.replace('.', ',')} %",
        f"{count} in 10,000",
    ]
    assert list(map(parse_frequency, spellings)) == pytest.approx([count / 10_000] * 4)


def test_a_damaged_formula_is_refused_or_names_only_columns_that_it_holds():
    sound = b"y ~ age * C(ward, Treatment('A')) + bs(`b m i`, df=4) + (a + b)**2 + I(x > 1) - 1"
    for copy in damaged_copies(sound, 150):
        text = copy.decode("latin-1")
        with suppress(InputError):
            formula = parse_formula(text, with_outcome=True)
            assert all(name in text for name in formula.covariates if name.isascii())


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return "1979-05-27" if value is None else json.dumps(value)


STUDY = """
name = "stays"
seed = 1
reactions = { leaflets = ["a.csv"], controls = "a.csv", method = "default", lab_links = "a.csv" }
outputs = [{ column = "leiden", cohorts = true }]

[data]
build = { per = "visit", phecodes = "a.csv", ancestors = [1], ancestor_levels = 1 }
where = { age = { min = 18 }, ward = ["A"] }

[[steps]]
run = "tl.glm"
id = "fit"
parameters = { formula = "y ~ age" }

[[steps]]
run = "pl.ols"
parameters = { ols_results = [{ step = "fit" }] }
"""


@pytest.mark.slow
def test_a_study_with_any_odd_value_is_read_or_refused(tmp_path):
    (tmp_path / "a.csv").write_text("drug,reaction\n")
    (path := tmp_path / "study.toml").write_text(STUDY)
    assert [step.run for step in read_study(path).steps] == ["tl.glm", "pl.ols"]
    chance, sound = random.Random(1), tomllib.loads(STUDY)
    for copy in damaged_copies(STUDY.encode(), 200):
        key = chance.choice([*sound, "reactions", "data", "steps"])
        odd = sound | {key: with_one_odd_value(sound[key], chance)}
        for content in (
            copy,
            "".join(f"{name} = {as_toml(value)}\n" for name, value in odd.items()).encode(),
        ):
            path.write_bytes(content)
            with suppress(InputError):
                read_study(path)
