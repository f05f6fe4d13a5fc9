import openpyxl
import pytest

from dst.adr.candidates import build_candidates
from dst.adr.knowledge import load_knowledge, reactions_named
from dst.adr.knowledge.formats import read_controls, read_leaflets
from dst.adr.knowledge.frequencies import parse_frequency
from omop_adapter.errors import InputError
from omop_adapter.events import build_events
from tests.support import add_rows, day, rows_of

CELECOXIB, DICLOFENAC, BLEED, NAUSEA = 1118084, 1124300, 192671, 31967


def labels(pairs):
    return {(drug.label, reaction.label): share for (drug, reaction), share in pairs.frequencies.items()}


@pytest.mark.slow
def test_ids_names_and_codes_all_reach_the_ids_of_results(db, hospital, saved):
    files = [
        "drug_concept_id,reaction_concept_id\n1118084,192671\n",
        "drug_concept_id,reaction_concept_id\n1118088.0,192671.0\n",
        "Our leaflets\n\nMedicine;Side effect\nCELEBREX;Gastrointestinal haemorrhage\n",
        "drug,reaction\nRxNorm:140587,icd-10-cm:K92.2\n",
        "drug_code,drug_vocabulary_id,reaction_code\n213469,rxnorm,SNOMED:74474003\n",
        "drug_code,reaction_code\n140587,74474003\n",
        "drug,reaction\ncelecoxib,K92.2\n",
        "rxcui,snomed\n140587,74474003\n",
    ]
    hospital(db)
    for text in files:
        load_knowledge(db, [saved(text)], [saved(text)])
        assert rows_of(db, "work.leaflet") == [(CELECOXIB, BLEED, None)], text
        assert rows_of(db, "work.control") == [(CELECOXIB, BLEED)], text


def test_without_files_the_tables_are_empty(db, hospital):
    load_knowledge(hospital(db), run_id=1)
    assert [db.count(f"work.{table}") for table in ("leaflet", "control", "opinion")] == [0, 0, 0]


def test_unmatched_names_are_reported_with_what_they_cost(db, hospital, saved):
    rows = (
        "celecoxib,nausea,1%\ncelecoxib,queasy,3%\ncelecoxbi,nausea\nwarfarin,nausea\nwarfarin,the vapours\n"
    )
    load_knowledge(hospital(db), [saved("drug,reaction,frequency\n" + rows)], run_id=1)

    assert (CELECOXIB, NAUSEA, 0.03) in rows_of(db, "work.leaflet")
    assert rows_of(db, "results.all_adr_knowledge", "source pairs_read pairs_matched") == [
        ("pairs.csv", 5, 2)
    ]
    assert rows_of(db, "results.all_adr_unmatched_term", "kind term reason pairs pairs_lost") == [
        ("drug", "celecoxbi", "not recognised", 1, 1),
        ("drug", "warfarin", "not in these data", 2, 1),
        ("reaction", "the vapours", "not recognised", 1, 0),
    ]


def test_a_name_matches_where_the_data_lack_the_standard_id(duck, saved):
    add_rows(duck, "cdm.person", "person_id", (1,))
    columns = "drug_exposure_id person_id drug_concept_id drug_exposure_start_date"
    add_rows(duck, "cdm.concept", "concept_id concept_name", (2_000_000_001, "Zorbamycin"))
    add_rows(duck, "cdm.drug_exposure", columns, (1, 1, 2_000_000_001, day(0)))
    build_events(duck)
    build_candidates(duck)
    load_knowledge(duck, [saved("drug_concept_id,drug_name,reaction\n7654321,zorbamycin,nausea\n")])
    assert rows_of(duck, "work.leaflet", "drug_concept_id") == rows_of(
        duck, "work.treatment", "ingredient_id"
    )


def test_reactions_named_are_those_that_tables_give(saved):
    leaflets = saved("drug,reaction\naspirin,192671\naspirin,nausea\n")
    controls = saved("targetId,outcomeId,outcomeName\n5,2,GI bleeding\n5,139099,Ingrowing nail\n", "c.csv")
    assert reactions_named([leaflets, saved("May cause rash.", "aspirin.txt")], [controls]) == {
        192671,
        139099,
        "nausea",
        "GI bleeding",
        "Ingrowing nail",
    }


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("0.05", 0.05),
        ("0,05", 0.05),
        ("5 %", 0.05),
        ("1e-3", 0.001),
        ("1/20", 0.05),
        ("1 in 10,000", 0.0001),
        ("<1%", 0.01),
        ("1-4%", 0.02),
        ("Common (≥1/100 to <1/10)", 10**-1.5),
        ("very_rare", 10**-4.5),
        ("Not known", None),
        ("≥1/100 to <1/10", (1 / 1000) ** 0.5),
    ],
)
def test_frequencies(text, share):
    assert parse_frequency(text) == pytest.approx(share)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("aspirin,nausea\n", "no column named drug"),
        ("drug,reaction\naspirin,\n", "line 2: the reaction is missing"),
        ("drug,reaction,frequency\naspirin,nausea,12\n", "line 2: frequency is not a share"),
        ("drug_concept_id,reaction\n1.23457E+15,nausea\n", "line 2: drug_concept_id has lost digits"),
        ("drug,reaction\n1.23457E+15,nausea\n", "line 2: drug has lost digits"),
        ("drug_code,reaction\nX-1,nausea\n", "line 2: drug_code needs a drug_vocabulary_id"),
    ],
)
def test_a_faulty_table_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=rf"pairs\.csv.*{cause}"):
        read_leaflets(saved(text))


@pytest.mark.parametrize("header", ["Frequency (%)", "Incidence %", "percent"])
def test_a_percent_column_holds_percentages(saved, header):
    (pairs,) = read_leaflets(saved(f"drug,reaction,{header}\na,b,0.5\na,c,1/20\n"))
    assert labels(pairs) == {("a", "b"): 0.005, ("a", "c"): 0.05}


def test_cells_formatted_as_percentages_are_not_divided_again(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["drug", "reaction", "percent"])
    book.active.append(["a", "b", 0.05])
    book.active["C2"].number_format = "0%"
    book.save(tmp_path / "pairs.xlsx")
    with pytest.raises(InputError, match="formatted as percentages"):
        read_leaflets(tmp_path / "pairs.xlsx")


def test_the_omop_reference_set_gives_its_negatives_as_controls(duck, hospital, shared_data):
    path = shared_data / "adr-reference-sets" / "omopReferenceSet.csv"
    (controls,), (positives,) = read_controls(path), read_leaflets(path)
    assert (len(controls.frequencies), len(positives.frequencies)) == (234, 165)

    load_knowledge(hospital(duck), controls=[path], run_id=1)
    assert ("reaction", "not recognised") not in rows_of(
        duck, "results.all_adr_unmatched_term", "kind reason"
    )


def test_ohdsi_controls_on_a_class_apply_to_each_ingredient(shared_data):
    (pairs,) = read_controls(shared_data / "adr-reference-sets" / "ohdsiDevelopmentNegativeControls.csv")
    references = {(drug.references[0], reaction.references[0]) for drug, reaction in pairs.frequencies}
    assert {(1335471, 134438), (1342439, 134438)} <= references
    assert not {drug for drug, _ in references} & {1, 2}


def test_sider_gives_the_median_frequency_without_placebo(saved, tmp_path):
    saved("CID1\tcelecoxib\nCID2\tsodium\n", "drug_names.tsv")
    rows = [
        "CID1\tCID0\tC1\t\t2%\t0.02\t0.02\tLLT\tC1\tQueasy",
        *(f"CID1\tCID0\tC1\t\t{share}%\t0\t0\tPT\tC1\tNausea" for share in (1, 2, 9)),
        "CID1\tCID0\tC1\tplacebo\t50%\t0.5\t0.5\tPT\tC1\tNausea",
        "CID1\tCID0\tC2\t\tpostmarketing\t0\t0.001\tPT\tC2\tRash",
        "CID2\tCID0\tC2\t\trare\t0\t0.001\tPT\tC2\tRash",
    ]
    (pairs,) = read_leaflets(saved("\n".join(rows), "meddra_freq.tsv"))
    assert labels(pairs) == {("celecoxib", "Queasy"): 0.02, ("celecoxib", "Rash"): None}
    assert len(pairs.left_out) == 1

    (tmp_path / "drug_names.tsv").unlink()
    with pytest.raises(InputError, match=r"needs SIDER's drug_names\.tsv"):
        read_leaflets(tmp_path / "meddra_freq.tsv")


def test_a_sider_reaction_that_is_recorded_but_not_screened_is_said_to_be(db, hospital, saved):
    own, kind_of_diabetes = 2_000_000_001, 2_000_000_002
    columns = "concept_id concept_name vocabulary_id concept_code"
    concepts = (own, "Zorbitis", "Site", "Z"), (kind_of_diabetes, "T2DM with neuropathy", "ICD10CM", "E11.40")
    add_rows(db, "cdm.concept", columns, *concepts)
    columns = "condition_occurrence_id person_id condition_concept_id condition_start_date"
    add_rows(db, "cdm.condition_occurrence", columns, (3, 1, own, day(3)), (4, 1, kind_of_diabetes, day(3)))
    reasons = {
        "Zorbitis": "recorded, but not screened",
        "Type 2 diabetes mellitus": "recorded, but not screened",
        "Rash": "not in these data",
        "The vapours": "not recognised",
    }
    saved("CID1\tcelecoxib\n", "drug_names.tsv")
    rows = [f"CID1\tCID0\tC{n}\t\t2%\t0\t0\tPT\tC{n}\t{name}" for n, name in enumerate([*reasons, "Nausea"])]
    load_knowledge(hospital(db), [saved("\n".join(rows), "meddra_freq.tsv")], run_id=1)
    assert dict(rows_of(db, "results.all_adr_unmatched_term", "term reason")) == reasons


def test_sider_lists_bleeding_for_both_anti_inflammatories(duck, hospital, shared_data):
    load_knowledge(hospital(duck), [shared_data / "adr-sider-noncommercial"])
    listed = set(rows_of(duck, "work.leaflet", "drug_concept_id reaction_concept_id"))
    assert {(CELECOXIB, BLEED), (DICLOFENAC, BLEED)} <= listed


def test_onsides_2_is_read_from_its_folder(shared_data):
    (pairs,) = read_leaflets(shared_data / "adr-onsides-format-sample")
    # percent_labels is the share of labels that list a reaction, and no frequency.
    assert labels(pairs)["losartan", "Abdominal pain"] is None
    assert ("losartan", "Hyperkalaemia") in labels(pairs)


def test_onsides_3_is_joined_up_without_its_combinations(saved, tmp_path):
    saved("product_label_id,effect_meddra_id\n1,10028813\n1,\n2,10037844\n", "product_adverse_effect.csv")
    saved("label_id,rxnorm_product_id\n1,11\n2,22\n", "product_to_rxnorm.csv")
    saved(
        "ingredient_id,product_id\n140587,11\n140587,22\n17767,22\n", "vocab_rxnorm_ingredient_to_product.csv"
    )
    saved("rxnorm_id,rxnorm_name\n140587,celecoxib\n17767,amlodipine\n", "vocab_rxnorm_ingredient.csv")
    saved("label_id,source\n1,US\n", "product_label.csv")
    with pytest.raises(InputError, match="also needs vocab_meddra_adverse_effect"):
        read_leaflets(tmp_path)

    saved("meddra_id,meddra_name\n10028813,Nausea\n10037844,Rash\n", "vocab_meddra_adverse_effect.csv")
    (pairs,) = read_leaflets(tmp_path)
    assert (labels(pairs), len(pairs.left_out)) == ({("celecoxib", "Nausea"): None}, 1)
