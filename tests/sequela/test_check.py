import pytest

import sequela as sq
from tests.sequela.site import fetch

pytestmark = pytest.mark.slow

SITE = """
    CREATE SCHEMA cdm; CREATE SCHEMA results;
    CREATE TABLE cdm.person AS SELECT 1 AS person_id;
    CREATE TABLE cdm.drug_exposure AS
        SELECT 1 AS person_id, unnest(ARRAY[0, 10, 11, 12]) AS drug_concept_id,
            'soon' AS drug_exposure_start_date;
    CREATE TABLE cdm.concept AS
        SELECT * FROM (VALUES (10, 'Ingredient'), (11, 'Clinical Drug')) AS v(concept_id, concept_class_id);
    CREATE TABLE cdm.note AS SELECT 1 AS note_id;
"""


def by_subject(connection):
    return {finding.subject: finding for finding in connection.check().findings}


def test_following_the_remedies_gives_the_rights(postgres_server):
    owner = postgres_server.new_database()
    fetch(
        owner,
        f"{SITE} CREATE ROLE newcomer LOGIN; REVOKE TEMPORARY ON DATABASE {owner.split('/')[-1]} FROM PUBLIC",
    )
    site = sq.connect(owner.replace("sequela@", "newcomer@"))
    for subject in ("CDM", "Work tables", "Results"):
        finding = by_subject(site)[subject]
        assert finding.verdict == "fails"
        fetch(owner, finding.remedy.split(": ")[-1].replace("<your role>", "newcomer"))
    assert by_subject(site)["Write-back"].verdict == "ok"

    fetch(owner, "REVOKE SELECT ON cdm.note FROM newcomer")
    assert by_subject(site)["NOTE"].remedy == "GRANT SELECT ON cdm.note TO <your role>;"


def test_flaws_in_the_contents_are_counted(target):
    site = sq.connect(target)
    with site._db.transaction():
        site._db.driver.execute(SITE)
    readiness, found = site.check(), by_subject(site)
    assert not readiness.ready
    assert (found["DRUG_EXPOSURE"].verdict, "soon" in repr(readiness).replace("\n", "")) == ("fails", False)
    assert found["MEASUREMENT"].found.startswith("It is missing.")
    assert (
        found["Vocabulary"].found
        == "DRUG_EXPOSURE, of 4 rows: 75% mapped, 50% named, 25% with an ingredient."
    )


def test_ancestors_are_asked_for_only_if_there_are_none(target):
    def remedy_after(statement):
        with site._db.transaction():
            site._db.driver.execute(statement)
        return by_subject(site)["Vocabulary"].remedy

    site = sq.connect(target)
    named = f"{SITE} DELETE FROM cdm.drug_exposure WHERE drug_concept_id IN (0, 12)"
    ancestors = "CREATE TABLE cdm.concept_ancestor AS SELECT 10 ancestor_concept_id, 10 descendant_concept_id"
    assert remedy_after(named).startswith("Add CONCEPT_ANCESTOR")
    assert "fuller vocabulary" in remedy_after(ancestors)


def test_a_cohort_table_that_is_not_granted_names_the_grant(postgres_server):
    owner = postgres_server.new_database()
    fetch(
        owner,
        f"""{SITE} CREATE SCHEMA atlas; CREATE TABLE atlas.cohorts AS SELECT 1 AS subject_id;
        CREATE ROLE researcher LOGIN; GRANT ALL ON SCHEMA cdm, results TO researcher;
        GRANT SELECT ON ALL TABLES IN SCHEMA cdm TO researcher""",
    )
    with pytest.raises(sq.InputError, match=r"GRANT SELECT ON atlas\.cohorts"):
        sq.connect(owner.replace("sequela@", "researcher@")).notes(cohort=1, cohort_table="atlas.cohorts")


@pytest.mark.parametrize("name", ["absent.duckdb", "notes.txt"])
def test_a_file_that_is_no_database(tmp_path, name):
    (tmp_path / "notes.txt").write_text("no database")
    (finding,) = sq.connect(tmp_path / name).check().findings
    assert (finding.subject, finding.verdict) == ("Connection", "fails")
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]
