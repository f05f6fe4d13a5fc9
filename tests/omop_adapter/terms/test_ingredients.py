import pandas as pd
import pytest

from omop_adapter.events import build_events
from omop_adapter.files.sources import walk
from omop_adapter.loading import load_omop
from omop_adapter.record_counts import LoadLedger
from omop_adapter.terms.drug_names import DrugNameReader
from omop_adapter.terms.lexicon import Entry, known_names
from omop_adapter.terms.lookup import find_ingredients
from tests.support import add_rows, day, rows_of

READER = DrugNameReader([Entry("Sodium", "Drug"), Entry("zorbamycin", "Drug")])
CONCEPT = "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept"
EXPOSURE = "person_id drug_concept_id drug_exposure_start_date"
ERA = "person_id drug_concept_id drug_era_start_date drug_era_end_date drug_exposure_count"
ACETAMINOPHEN, CODEINE = 1125315, 1201620


def add_concepts(db, concept_class, names, vocabulary="RxNorm"):
    add_rows(
        db,
        "cdm.concept",
        CONCEPT,
        *((id_, name, "Drug", vocabulary, concept_class, "S") for id_, name in names.items()),
    )


def roll_up(db, *exposures, persons=None):
    """Exposures are (person, drug, day). Returns drug -> (method, ingredients)."""
    add_rows(db, "cdm.person", "person_id year_of_birth", *{(person, 1970) for person, _, _ in exposures})
    add_rows(db, "cdm.drug_exposure", EXPOSURE, *((person, drug, day(at)) for person, drug, at in exposures))
    build_events(db, persons)
    return rolled_up(db)


def rolled_up(db):
    found = {}
    for drug, ingredient, method in rows_of(db, "work.drug_ingredient"):
        found.setdefault(drug, (method, set()))[1].add(ingredient)
    return found


@pytest.mark.parametrize(
    ("name", "known", "unknown"),
    [
        ("24 HR Metoprolol Succinate 100 MG Extended Release Oral Tablet", {"metoprolol"}, set()),
        (
            "Acetaminophen 325 MG / Oxycodone Hydrochloride 5 MG Oral Tablet",
            {"acetaminophen", "oxycodone"},
            set(),
        ),
        ("Percocet", {"acetaminophen", "oxycodone"}, set()),
        ("Piperacillin-Tazobactam Na", {"piperacillin", "tazobactam"}, set()),
        ("Dexamethasone Sodium Phosphate 4 MG/ML", {"dexamethasone"}, set()),
        ("Zorbamycin Sodium", {"zorbamycin"}, set()),
        ("Potassium Chloride 20 mEq in Dextrose 5%", {"potassium chloride"}, set()),
        ("Insulin - Humalog", {"insulin lispro"}, set()),
        ("Ferrous sulphate", {"ferrous sulfate"}, set()),
        ("Lisinopril 10 MG / Quuxazide 5 MG Oral Tablet", {"lisinopril"}, {"quuxazide"}),
        ("Quuxazide 10 mg in Sodium Chloride 0.9% Bag", set(), {"quuxazide"}),
        ("Quuxazide vial", set(), {"quuxazide"}),
        ("0.9% Sodium Chloride 100 mL Bag", {"sodium chloride"}, set()),
        ("D5 1/2NS", {"glucose", "sodium chloride"}, set()),
        ("Heparin Flush (10 units/ml)", {"line flush"}, set()),
        ("Niacin Flush Free", {"niacin"}, set()),
        ("Jevity 1.5 (Full)", {"enteral nutrition"}, set()),
        ("5000 mL Bag", {"diluent"}, set()),
        ("00338004904", set(), set()),
    ],
)
def test_reading_a_products_name(name, known, unknown):
    entries, others = READER.read(name)
    assert ({entry.name for entry in entries}, others) == (known, unknown)


def test_each_source_in_turn(db):
    add_concepts(db, "Ingredient", {1: "alphamab", 2: "betamab"}, "RxNorm Extension")
    add_concepts(db, "Ingredient", {id_: f"part {id_}" for id_ in range(100, 123)})
    add_concepts(db, "ATC 3rd", {3: "Some class"}, "ATC")
    products = {10: "Duo", 11: "Brand", 12: "Betamab sodium 5 MG Oral Tablet", 13: "Mystery", 14: "Multi"}
    add_concepts(db, "Clinical Drug", products | {15: "Alphamab vaccine", 16: "Tylenol with Codeine"})
    ancestors = [(1, 10), (2, 10), (3, 10), (1, 15), *((id_, 14) for id_ in range(100, 123))]
    add_rows(db, "cdm.concept_ancestor", "ancestor_concept_id descendant_concept_id", *ancestors)
    add_rows(
        db,
        "cdm.concept_relationship",
        "concept_id_1 concept_id_2 relationship_id",
        (11, 20, "Tradename of"),
        (20, 21, "Consists of"),
        (21, 1, "RxNorm has ing"),
        (11, 2, "Inhibits"),
        (16, CODEINE, "RxNorm has ing"),
    )
    assert roll_up(db, *((1, drug, 0) for drug in (1, *range(10, 17)))) == {
        1: ("ingredient", {1}),
        10: ("ancestor", {1, 2}),
        11: ("relationship", {1}),
        12: ("name", {2}),
        13: ("itself", {13}),
        14: ("itself", {14}),
        15: ("itself", {15}),
        16: ("name", {ACETAMINOPHEN, CODEINE}),
    }


def test_unknown_drugs_merge_by_name_whoever_is_in_scope(db):
    names = {1: "Quuxazide 5 MG Oral Tablet", 2: "Quuxazide HCl 10 MG/ML Injection", 3: "Drug 1", 4: "Drug 2"}
    add_concepts(db, "Drug", names | {5: "Flu shot", 6: "FLU SHOT", 7: "Zorbamycin 5 mg tablet"})
    found = roll_up(db, *((drug, drug, 0) for drug in range(1, 8)))
    assert found[1] == found[2]
    assert [found[drug][1] for drug in range(3, 8)] == [{3}, {4}, {5}, {5}, {7}]
    (quuxazide,) = found[1][1]
    assert find_ingredients(db, ["quuxazide", "zorbamycin"]) == {"quuxazide": [quuxazide], "zorbamycin": [7]}
    build_events(db, [2, 6])
    assert rolled_up(db) == {2: found[2], 6: found[6]}


def test_eras_show_ingredients_but_not_bystanders(db):
    """Product 1 starts every era, 2 is added later and counted, and 3 is only given alongside."""
    add_rows(db, "cdm.drug_era", ERA, *((person, 900, day(0), day(20), 1 + person) for person in range(1, 6)))
    exposures = [(person, drug, at) for person in range(1, 6) for drug, at in ((1, 0), (3, 5))]
    exposures += [(person, 2, at) for person in range(1, 6) for at in range(1, person + 1)]
    assert roll_up(db, *exposures) == {1: ("era", {900}), 2: ("era", {900}), 3: ("itself", {3})}


def test_products_that_the_eras_cannot_tell_apart_stay_themselves(duck):
    add_rows(duck, "cdm.drug_era", ERA, *((person, 900, day(0), day(0), 1) for person in range(6)))
    found = roll_up(duck, *((person, drug, 0) for person in range(6) for drug in (1, 2)))
    assert found == {1: ("itself", {1}), 2: ("itself", {2})}


def test_references_become_the_ids_that_results_use(db):
    add_concepts(db, "Ingredient", {1: "Paracetamol"}, "Ours")
    add_concepts(db, "Clinical Drug", {10: "Paracetamol 500 MG Tablet"}, "Ours")
    roll_up(db, (1, 10, 0))
    expected = dict.fromkeys(["Tylenol", "ACETAMINOPHEN", ACETAMINOPHEN, ("RxNorm", "161"), 1, 10], [1])  # noqa: RUF024
    expected |= {"codeine phosphate": [CODEINE], 77: [77]}
    assert find_ingredients(db, [*expected, "no such thing"]) == expected


def test_mimic_without_a_vocabulary_agrees_with_its_prescriptions(duck, shared_data):
    """The OMOP edition has only ids and NDCs. The native table names each NDC."""
    folder = shared_data / "omop-mimic-iv-demo"
    tables = ("person", "drug_exposure", "drug_era", "2b_concept")
    load_omop(duck, walk([folder / f"{table}.csv.gz" for table in tables]), LoadLedger(duck, 1))
    build_events(duck)
    found = rolled_up(duck)
    names = pd.read_csv(shared_data / "mimic-iv-demo-labs" / "prescriptions.csv.gz", dtype=str)
    exposures = duck.read("cdm.drug_exposure").to_pandas().query("drug_concept_id != 0")
    exposures["name"] = exposures["drug_source_value"].map(
        names.dropna(subset="ndc").groupby("ndc")["drug"].first()
    )
    right = wrong = 0
    for (drug, name), count in exposures.value_counts(["drug_concept_id", "name"]).items():
        expected = {stem for entry in READER.read(name)[0] for stem in entry.name.split()}
        ours = {stem for id_ in found[drug][1] for stem in known_names().get(id_, "").split()}
        if expected & ours:
            right += count
        # Flushes, Ringer's solution and vitamin D rightly roll up to other names.
        elif expected and ours and not {"flush", "lactated", "D"} & {*expected, name[-1]}:
            wrong += count
    assert right > 0.85 * len(exposures.dropna(subset="name"))
    assert wrong < 0.005 * right


@pytest.mark.parametrize(
    ("name", "ingredient"),
    [
        ("Lidocaine 1% without epinephrine", "lidocaine"),
        ("lidocaine 2 % w/o EPINEPHrine injection", "lidocaine"),
        ("Non-Aspirin Pain Reliever (acetaminophen)", "acetaminophen"),
        ("Acetaminophen 500 mg, aspirin free", "acetaminophen"),
        ("Morphine preservative-free 1 mg/mL", "morphine"),
        ("Lidocaine free base", "lidocaine"),
    ],
)
def test_what_a_product_is_said_to_lack_is_not_its_ingredient(name, ingredient):
    known, _ = DrugNameReader().read(name)
    assert {entry.name for entry in known} == {ingredient}
