from datetime import date

import pytest

from dst.adr.knowledge import add_opinion, import_opinions, load_knowledge
from omop_adapter.errors import InputError
from tests.scored_cases import CASE, SIGNAL, add_results
from tests.support import add_rows, rows_of

CELECOXIB, DICLOFENAC, BLEED, NAUSEA = 1118084, 1124300, 192671, 31967

STAGED = "drug_concept_id reaction_concept_id episode_id author support reliability"


@pytest.mark.slow
def test_each_authors_latest_opinion_counts_and_all_are_kept(db, hospital):
    hospital(db)
    add_opinion(db, drug="Celebrex", reaction="nausea", author="A", support=0.9, date=date(2024, 2, 1))
    add_opinion(db, drug=CELECOXIB, reaction=NAUSEA, author="a", support=0.1, date=date(2024, 1, 1))
    add_opinion(
        db, drug=CELECOXIB, reaction=NAUSEA, author="B", support=0.2, reliability=0.5, comment="50%'s"
    )
    for _ in range(2):
        load_knowledge(db)
        assert rows_of(db, "work.opinion", STAGED) == [
            (CELECOXIB, NAUSEA, None, "A", 0.9, 0.7),
            (CELECOXIB, NAUSEA, None, "B", 0.2, 0.5),
        ]
    assert rows_of(db, "results.expert_opinion", "opinion_id drug_name comment") == [
        (1, "Celebrex", None),
        (2, "celecoxib", None),
        (3, "celecoxib", "50%'s"),
    ]


def test_an_opinion_on_a_case_takes_its_episodes_reaction(db, hospital):
    episodes = dict(rows_of(hospital(db), "work.reaction_episode", "reaction_concept_id episode_id"))
    add_opinion(db, drug=DICLOFENAC, episode_id=episodes[BLEED], author="A", support=1)
    add_opinion(db, drug=DICLOFENAC, episode_id=404, author="A", support=1)
    load_knowledge(db, run_id=1)
    assert rows_of(db, "work.opinion", STAGED) == [(DICLOFENAC, BLEED, episodes[BLEED], "A", 1, 0.7)]
    assert rows_of(db, "results.all_adr_unmatched_term", "role kind term") == [("opinion", "episode", "404")]


def test_an_opinion_outlives_the_local_id_that_it_was_given_under(duck, hospital):
    add_rows(duck, "results.local_concept", "concept_id concept_name", (2_000_000_007, "diclofenac"))
    add_opinion(duck, drug=2_000_000_007, reaction=NAUSEA, author="A", support=1)
    load_knowledge(hospital(duck))
    assert rows_of(duck, "work.opinion", "drug_concept_id") == [(DICLOFENAC,)]


def test_importing_a_file_again_adds_nothing(db, saved):
    path = saved("Drug;Reaction;Author;Date;Support\n1118084;nausea;A;31.01.2024;0,8\naspirin;rash;B;;0\n")
    assert [import_opinions(db, path), import_opinions(db, path)] == [2, 0]
    assert rows_of(db, "results.expert_opinion", "author support opinion_date")[0] == (
        "A",
        0.8,
        date(2024, 1, 31),
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a,b,A,80", "between 0 and 1"), ("a,,A,1", "needs a reaction"), ("a,b,,1", "author is missing")],
)
def test_a_faulty_opinion_stores_nothing(duck, saved, row, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        import_opinions(duck, saved(f"drug,reaction,author,support\na,b,A,1\n{row}\n"))
    assert duck.count("results.expert_opinion") == 0


def test_support_must_be_a_number_from_0_to_1(duck):
    with pytest.raises(InputError, match="between 0 and 1"):
        add_opinion(duck, drug="a", reaction="b", author="A", support=float("nan"))


def test_a_file_may_give_percentages_and_its_slips_are_named_by_line(db, tmp_path, caplog):
    add_results(db, "adr_signal", [SIGNAL])
    add_results(db, "adr_episode", [CASE])
    (path := tmp_path / "opinions.csv").write_text(
        "drug;reaction;episode_id;author;support\n"
        "Zorbinib 10 mg;Rash;;A;90%\nCelebrex;nausea;;A;0,5\nZorbinib;;1;A;1\n"
        "Zorbnib;Rash;;A;0\nZorbinib;;987000;A;1\n"
    )
    assert import_opinions(db, path) == 5
    assert rows_of(db, "results.expert_opinion", "opinion_id support")[:2] == [(1, 0.9), (2, 0.5)]
    drug, episode = caplog.messages
    assert 'line 5: the drug "Zorbnib"' in drug
    assert "line 6: no episode" in episode
    assert "987000" not in episode
