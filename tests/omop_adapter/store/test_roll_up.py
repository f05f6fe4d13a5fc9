import pytest

from omop_adapter.errors import InputError
from tests.omop_adapter.store.hospitals import ASPIRIN, CREATININE, GOUT, NAUSEA, WARFARIN, Hospital, frame

IBUPROFEN = 1177480
ONTOLOGY = """
[Term]
id: X:1
name: Any abnormality

[Term]
id: X:2
name: Digestive symptom
is_a: X:1

[Term]
id: X:3
name: Queasiness
xref: SNOMEDCT_US:422587007
is_a: X:2
is_a: X:1

[Term]
id: X:4
name: Podagra
synonym: "Gout" EXACT []
is_a: X:1
"""


def counts(db, **settings):
    """The one person's features."""
    (row,) = frame(
        db, per="person", domains=["condition", "drug", "measurement"], statistics="count", **settings
    ).to_dict("records")
    return row


@pytest.fixture
def hospital():
    hospital = Hospital(1)
    hospital.condition(1, NAUSEA, 0)
    hospital.condition(1, GOUT, 0)
    return hospital


def test_ancestors_count_each_record_once_and_leave_the_rest_as_it_is(db, hospital):
    hospital.concept(10, "Digestive finding")
    hospital.concept(11, "Any finding")
    for ancestor, descendant, levels in [
        (10, NAUSEA, 1),
        (10, NAUSEA, 1),
        (11, NAUSEA, 2),
        (11, 10, 1),
        (10, CREATININE, 1),
    ]:
        hospital.ancestor(ancestor, descendant, levels)
    hospital.condition(1, 10, 0)
    hospital.lab(1, CREATININE, 0, 1)
    hospital.load(db)
    assert counts(db, ancestors=[10]) == {"Digestive finding (group)": 2, "Gout": 1, "Creatinine, count": 1}
    one_up = counts(db, ancestor_levels=1)
    assert [one_up[f"{name} (group)"] for name in ("Nausea", "Digestive finding", "Any finding")] == [1, 2, 1]
    with pytest.raises(InputError, match="Concept 12 is no ancestor"):
        counts(db, ancestors=[12])


def test_a_roll_up_by_ancestor_says_what_it_needs(duck, hospital):
    hospital.load(duck)
    with pytest.raises(InputError, match="needs CONCEPT_ANCESTOR"):
        counts(duck, ancestor_levels=1)


def test_a_combination_product_counts_once_in_its_atc_class(db):
    hospital = Hospital(1)
    hospital.concept(20, "Antithrombotic agents", "ATC", "ATC 2nd")
    hospital.concept(21, "Aspirin and warfarin tablet", "RxNorm", "Clinical Drug")
    for ingredient in (ASPIRIN, WARFARIN):
        hospital.ancestor(20, ingredient)
        hospital.ancestor(ingredient, 21)
    hospital.drug(1, 21, 0, 1)
    hospital.drug(1, ASPIRIN, 5, 6)
    hospital.load(db)
    assert counts(db) == {"aspirin": 2, "warfarin": 1}
    assert counts(db, drug_class="atc2") == {"Antithrombotic agents (group)": 2}


def test_without_atc_drugs_take_their_built_in_class(duck, caplog):
    hospital = Hospital(1)
    for ingredient in (ASPIRIN, IBUPROFEN, WARFARIN):
        hospital.drug(1, ingredient, 0, 1)
    hospital.load(duck)
    assert counts(duck, drug_class="atc4") == {"NSAID (group)": 2, "Anticoagulant (group)": 1}
    assert "no ATC 4th classes" in caplog.text


def test_phecodes_follow_each_records_own_code(db, tmp_path):
    hospital = Hospital(1)
    hospital.concept(30, "ICD-10 twin", "ICD10CM", code="E89.0")
    for code, source in [("K92.0", None), ("5780", None), ("K921", None), ("E890", None), (None, 30)]:
        hospital.condition(1, NAUSEA, 0, code=code, source=source)
    hospital.load(db)
    (tmp_path / "map.csv").write_text(
        "phecode,ICD,flag,phecode_string\n578.1,K92.0,10,Hematemesis\n578.1,578.0,9,Hematemesis\n"
        "578.2,K92.1,10,Blood in stool\n244.1,E89.0,10,Hypothyroidism\n1000,E890,9,Burns\n"
    )
    assert counts(db, phecodes=tmp_path / "map.csv") == {
        "Hematemesis (group)": 2,
        "Blood in stool (group)": 1,
        "Hypothyroidism (group)": 1,
        "Nausea": 1,
    }


@pytest.mark.parametrize(
    ("row", "cause"), [("8.52;8.45;9", "a spreadsheet has changed"), ("008.52;008.45;nine", "flag must be")]
)
def test_a_phecode_map_that_would_match_the_wrong_codes_is_refused(duck, tmp_path, row, cause):
    hospital = Hospital(1)
    hospital.condition(1, 0, 0, code="845")
    hospital.load(duck)
    (tmp_path / "map.csv").write_text(f"phecode;icd;flag\n{row}\n")
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        counts(duck, phecodes=tmp_path / "map.csv")


def test_the_published_phecode_map_includes_parents(duck, shared_data):
    hospital = Hospital(1)
    hospital.condition(1, 0, 0, code="E11.9")
    hospital.load(duck)
    found = counts(duck, phecodes=shared_data / "vocab-phecode" / "phecode12.csv.gz")
    assert found == {"Type 2 diabetes (group)": 1, "Diabetes mellitus (group)": 1}


def test_an_ontology_is_matched_by_code_or_exact_name(db, hospital, tmp_path):
    hospital.load(db)
    path = tmp_path / "terms.obo"
    path.write_text(ONTOLOGY)
    assert counts(db, ontology=path) == {
        "Any abnormality (group)": 2,
        "Digestive symptom (group)": 1,
        "Queasiness (group)": 1,
        "Podagra (group)": 1,
    }
    assert counts(db, ontology=path, ontology_terms="X:2") == {"Digestive symptom (group)": 1, "Gout": 1}
    with pytest.raises(InputError, match="no current term X:9"):
        counts(db, ontology=path, ontology_terms="X:9")


def test_nausea_rolls_up_to_the_digestive_system_in_hpo(duck, hospital, shared_data):
    hospital.load(duck)
    found = counts(duck, ontology=shared_data / "lexicon-symptoms" / "hp.obo.gz", ontology_terms="HP:0025031")
    assert found == {"Abnormality of the digestive system (group)": 1, "Gout": 1}
