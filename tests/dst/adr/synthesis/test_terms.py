from dst.adr.knowledge.pairs import Term, named
from dst.adr.synthesis.terms import DRUG, REACTION, Glossary, shared_terms
from omop_adapter.terms.concepts import Concept

LOCAL = 10**12


def shared(kind, *concepts):
    return list(shared_terms(kind, concepts).values())


def test_one_drug_has_one_code_however_a_site_knows_it():
    ways = [
        Concept(1125315, "acetaminophen", "RxNorm", "161"),
        Concept(1125315),
        Concept(LOCAL, None, "RxNorm", "161"),
        Concept(2_000_000_007, "PARACETAMOL", "Pharmacy", "P-17"),
    ]
    assert {shared(DRUG, each)[0][1:3] for each in ways} == {("RxNorm:161", "acetaminophen")}


def test_local_codes_and_text_stay_at_the_site():
    terms = shared(
        DRUG,
        Concept(LOCAL, "Mrs Okafor's own tablets", "drug_source_value", "Mrs Okafor's own tablets"),
        Concept(2_000_000_001, "Trial kit for bed 4", "Pharmacy", "4"),
        Concept(LOCAL + 1, "As Dr Okafor said", "RxNorm", "999999991"),
        Concept(LOCAL + 2, None, "RxNorm", "call Okafor"),
        Concept(1_700_000_001, "Okafor mixture"),
    )
    assert [term[1:] for term in terms] == [
        ("RxNorm:999999991", "RxNorm 999999991", None),
        ("OMOP:1700000001", "Concept 1700000001", 1_700_000_001),
    ]


def test_a_kind_of_a_reaction_is_not_the_reaction():
    terms = shared(REACTION, Concept(4103703, "Melena", "SNOMED", "2901004"), Concept(192671))
    assert len({term.code for term in terms}) == 2


def test_a_site_without_a_vocabulary_is_matched_by_standard_id():
    full, bare = Concept(1_700_000_001, "zorbamycin", "RxNorm", "999999991"), Concept(1_700_000_001)
    glossary = Glossary(DRUG, shared(DRUG, bare) + shared(DRUG, full, Concept(1125315)))
    assert glossary.full_code("OMOP:1700000001") == "RxNorm:999999991"
    for term in (named("Zorbamycin 5 mg tablet"), Term.of(1_700_000_001), Term.of(("RxNorm", "999999991"))):
        assert glossary.find(term) == {"RxNorm:999999991"}
    assert glossary.find(named("Tylenol")) == {"RxNorm:161"}
    assert glossary.find(named("warfarin")) == set()


def test_an_id_that_sites_use_for_different_drugs_matches_nothing():
    first, second = (
        Concept(77, "zorbamycin", "RxNorm", "999999991"),
        Concept(77, "quellafex", "RxNorm", "999999992"),
    )
    glossary = Glossary(DRUG, shared(DRUG, first) + shared(DRUG, second))
    assert len(glossary.terms) == 2
    assert glossary.find(Term.of(77)) == set()
