import shutil
from datetime import date, datetime

import pytest

from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.files.sources import walk
from omop_adapter.installation import install
from omop_adapter.loading import check_integrity
from omop_adapter.loading.recognition import recognise
from omop_adapter.standard_concepts import WRITE_BACK_MARKER
from tests.support import add_rows, day, query, rows_of

PERSON = "person_id,gender_concept_id,year_of_birth,person_source_value\n"
DRUG = "drug_exposure_id,person_id,drug_concept_id,drug_exposure_start_date\n"
VISIT = "visit_occurrence_id,person_id,visit_concept_id,visit_start_date\n"
PEOPLE = PERSON + "1,8507,1950,a\n2,8532,1960,b\n3,8532,1970,c\n"
DRUGS = "drug_exposure_id person_id drug_concept_id"


def findings(db):
    return {(row["table"], row["finding"]): row["rows"] for row in check_integrity(db).to_pylist()}


def test_bad_records_are_set_aside_with_line_and_reason(db, folder, load):
    rows = "1,1,10,2020-01-01\n2,,10,2020-01-01\n\n3,1,ten,2020-01-01\n4,1,10,\n5,1\n6,1,10,2020-01-02\n"
    assert load(db, folder({"drug_exposure.csv": DRUG + rows})) == {"drug_exposure": (6, 2, 4)}
    assert rows_of(db, "cdm.drug_exposure", "drug_exposure_id") == [(1,), (6,)]
    assert rows_of(db, "results.rejected_record", "place reason") == [
        ("line 3", "person_id is missing"),
        ("line 5", "drug_concept_id is not a number"),
        ("line 6", "drug_exposure_start_date is missing"),
        ("line 7", "has 2 fields where the header has 4"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,patient,drug\n1,1,1\n", "no column named drug_exposure_id, person_id, drug_concept_id"),
        (DRUG + "1,1,10,43831\n" * 3, "none of its 3 records can be read; line 2: .* day count"),
        (DRUG + "1,1,10,01/02/2020\n", "line 2: .* day/month or month/day"),
    ],
)
def test_an_unreadable_file_stops_the_load_and_changes_nothing(target, folder, load, content, cause):
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)
    with pytest.raises(InputError, match=rf"drug_exposure\.csv.*{cause}"), db.transaction():
        load(db, folder({"person.csv": PEOPLE, "drug_exposure.csv": content}))
    with db.transaction():
        assert db.count("cdm.person") == db.count("results.rejected_record") == 0


def test_wide_ids_and_long_text_arrive_whole(db, folder, load):
    note = 'said "no",\r\n\\.\nthen left ' * 100
    quoted = note.replace('"', '""')
    files = {
        "NOTE.csv": "NOTE_ID,PERSON_ID,NOTE_TEXT,NOTE_SOURCE_VALUE\n"
        f'3000000000,-3210373572193940939,"{quoted}",{"x" * 300}',
        "note_nlp.csv": "note_nlp_id,note_id,offset\n1,3000000000,12\n",
    }
    load(db, folder(files))
    assert rows_of(db, "cdm.note", "note_id person_id note_text note_source_value") == [
        (3_000_000_000, -3210373572193940939, note, "x" * 300)
    ]
    assert rows_of(db, "cdm.note_nlp", "offset") == [("12",)]


def test_columns_of_older_versions_are_renamed(duck, folder, load):
    files = {
        "visit_occurrence.csv": VISIT.replace("\n", ",discharge_to_concept_id\n")
        + "1,1,9201,2020-01-01,8536\n",
        "procedure_occurrence.csv": "procedure_occurrence_id,person_id,procedure_concept_id,"
        "procedure_datetime,qualifier_source_value\n1,1,5,2020-01-01 23:00:00,LT\n",
    }
    load(duck, folder(files))
    assert rows_of(duck, "cdm.visit_occurrence", "discharged_to_concept_id") == [(8536,)]
    assert rows_of(
        duck, "cdm.procedure_occurrence", "procedure_date procedure_datetime modifier_source_value"
    ) == [(date(2020, 1, 1), datetime(2020, 1, 1, 23), "LT")]


def test_an_athena_download_has_tabs_no_quoting_and_compact_dates(db, folder, load):
    concepts = (
        "concept_id\tconcept_name\tvocabulary_id\tconcept_code\tvalid_start_date\tinvalid_reason\n"
        '1\t"Open quote\tNone\tNA\t19700101\t\n2\tneedle 5"\tNDC\t00123\t20991231\tD\n'
    )
    files = {"CONCEPT.csv": concepts, "readme.txt": "Run cpt.sh, then load.", "cpt.sh": "java -jar cpt4.jar"}
    files["CONCEPT_CPT4.csv"] = concepts.split("\n")[0] + "\n3\t\tCPT4\t1\t19700101\t\n"
    assert load(db, folder(files, "vocabulary")) == {"concept": (3, 3, 0)}
    assert rows_of(db, "cdm.concept", "concept_name vocabulary_id concept_code valid_start_date")[:2] == [
        ('"Open quote', "None", "NA", date(1970, 1, 1)),
        ('needle 5"', "NDC", "00123", date(2099, 12, 31)),
    ]


def test_concepts_written_by_r_stay_valid(duck, folder, load):
    load(duck, folder({"concept.csv": "concept_id,concept_name,invalid_reason\n1,a,NA\n"}))
    assert rows_of(duck, "cdm.concept", "invalid_reason") == [(None,)]


def test_keywords_and_codes_of_a_vocabulary_get_athenas_spelling(duck, folder, load):
    concepts = (
        "concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code\n"
        "1,celecoxib,DRUG,rxnorm,ingredient,s,140587.0\n"
        '2,Nausea,Condition.,SNOMED,CLINICAL FINDING,S,"422,587,007"\n'
        "3,Meniere disease,condition,ICD-9-CM,4-dig nonbill code,, 386.0 \n"
        "4,Rounded,Condition,SNOMED,Clinical Finding,S,1.59762E+16\n"
        '5,Diabetes,Condition,ICD9CM,5-dig billing code,,"250,1"\n'
    )
    links = "concept_id_1,concept_id_2,relationship_id\n3,2,MAPS TO\n"
    load(duck, folder({"concept.csv": concepts, "concept_relationship.csv": links}))
    assert rows_of(duck, "cdm.concept", "concept_code domain_id vocabulary_id concept_class_id") == [
        ("140587", "Drug", "RxNorm", "Ingredient"),
        ("386.0", "Condition", "ICD9CM", "4-dig nonbill code"),
        ("422587007", "Condition", "SNOMED", "Clinical Finding"),
    ]
    assert rows_of(duck, "cdm.concept", "standard_concept") == [("S",), ("S",), (None,)]
    assert rows_of(duck, "cdm.concept_relationship", "relationship_id") == [("Maps to",)]
    (_, rounded), (_, comma) = rows_of(duck, "results.rejected_record", "place reason")
    assert rounded.startswith("concept_code has lost digits")
    assert comma.startswith("concept_code has a decimal comma")


def test_a_new_vocabulary_release_never_leaves_a_withdrawn_mapping(db, folder, load):
    def download(release, target):
        files = {
            "VOCABULARY.csv": f"vocabulary_id\tvocabulary_version\nNone\t{release}\n",
            "CONCEPT_RELATIONSHIP.csv": "concept_id_1\tconcept_id_2\trelationship_id\n"
            f"1\t{target}\tMaps to\n",
        }
        return folder(files, release)

    old, new = download("v5.0 30-AUG-24", 10), download("v5.0 27-FEB-25", 11)
    load(db, old)
    load(db, old)
    with pytest.raises(InputError, match=r"27-FEB-25, but v5.0 30-AUG-24 is loaded.*--replace"):
        load(db, new)
    load(db, new, replace=True)
    assert rows_of(db, "cdm.concept_relationship", "concept_id_1 concept_id_2") == [(1, 11)]


def test_a_small_table_takes_its_date_order_from_its_neighbours(duck, folder, load):
    files = {
        "death.csv": "person_id,death_date\n1,01/02/2020\n",
        "drug_exposure.csv": DRUG + "1,1,1,25/12/2019\n",
    }
    load(duck, folder(files))
    assert rows_of(duck, "cdm.death", "death_date") == [(date(2020, 2, 1),)]


@pytest.mark.parametrize(
    ("name", "content", "table"),
    [
        ("DrugExposure.TSV", "anything", "drug_exposure"),
        ("cdm.drug_exposure_2024-03.csv", DRUG, "drug_exposure"),
        (
            "2b_concept_relationship.csv",
            "concept_id_1,concept_id_2,relationship_id\n",
            "concept_relationship",
        ),
        ("drug_exposure/year=2020/part-00000-a1.csv", DRUG, "drug_exposure"),
        ("drug_exposure/january.csv", DRUG, "drug_exposure"),
        ("drug_exposure/000000_0", DRUG, "drug_exposure"),
        ("export (1).csv", DRUG.strip() + ",drug_exposure_end_date,drug_type_concept_id\n", "drug_exposure"),
        ("drug_exposure/_SUCCESS", "", None),
        ("person_truth.csv", "person_id,cause,probability\n", None),
        ("leaflets.csv", "drug_concept_id,reaction_concept_id\n", None),
        ("metadata.csv", "author,title\n", None),
        ("note.txt", "Exported by night.", None),
        ("Observation", '{"resourceType": "Observation"}', None),
    ],
)
def test_a_file_is_recognised_by_name_folder_or_header(folder, name, content, table):
    (source,) = walk(folder({name: content}))
    match = recognise(source)
    assert (match and match.table) == table


def test_rows_that_share_a_key_are_kept_across_parts_but_a_copy_is_not(db, folder, load):
    first = DRUG + "1,1,10,2020-01-01\n1,1,11,2020-01-01\n"
    files = {"drug_exposure/part-0.csv": first, "drug_exposure/part-1.csv": DRUG + "1,1,12,2020-01-01\n"}
    export = folder(files | {"drug_exposure/part-2.csv": first})
    for _ in range(2):
        assert load(db, export) == {"drug_exposure": (5, 3, 2)}
        assert rows_of(db, "cdm.drug_exposure", DRUGS) == [(1, 1, 10), (1, 1, 11), (1, 1, 12)]
        assert rows_of(db, "results.rejected_record", "reason") == [("repeats a row of part-0.csv",)] * 2


def test_a_later_load_replaces_rows_by_key_and_person(db, folder, load):
    load(
        db, folder({"drug_exposure.csv": DRUG + "1,1,10,2020-01-01\n1,2,10,2020-01-01\n2,1,10,2020-01-01\n"})
    )
    load(db, folder({"drug_exposure.csv": DRUG + "1,1,99,2020-01-01\n3,1,10,2020-01-01\n"}, "later"))
    assert rows_of(db, "cdm.drug_exposure", DRUGS) == [(1, 1, 99), (1, 2, 10), (2, 1, 10), (3, 1, 10)]


def test_a_load_leaves_rows_that_it_does_not_name(db, folder, load):
    add_rows(db, "cdm.observation", "observation_id person_id observation_concept_id", (-1, 1, 441207))
    header = "observation_id,person_id,observation_concept_id,observation_date\n"
    load(db, folder({"observation.csv": header + "-1,2,5,2020-01-01\n1,1,5,2020-01-01\n"}))
    assert rows_of(db, "cdm.observation", "observation_id person_id") == [(-1, 1), (-1, 2), (1, 1)]


@pytest.mark.parametrize(
    "others",
    [
        "1,8507,1950,a\n2,8532,1960,b\n3,8507,1999,z\n",
        "1,8532,1951,a\n2,8507,1961,b\n3,8507,1971,c\n",
        "1,8507,1951,\n",
        "1,8507,1950,x\n2,8532,1960,y\n",
    ],
)
def test_other_people_under_the_same_ids_are_refused(db, folder, load, others):
    first, second = folder({"person.csv": PEOPLE}), folder({"person.csv": PERSON + others}, "second")
    with pytest.raises(InputError, match=r"second.person\.csv: looks like another data set"):
        load(db, first, second)


def test_a_corrected_person_and_new_people_are_welcome(db, folder, load):
    load(db, folder({"person.csv": PEOPLE}))
    load(db, folder({"person.csv": PERSON + "1,8507,1951,a\n4,8507,1980,d\n"}, "later"))
    assert rows_of(db, "cdm.person", "year_of_birth") == [(1951,), (1960,), (1970,), (1980,)]


def test_replace_empties_the_supplied_tables_but_never_hands_rows_to_other_people(db, folder, load):
    load(db, folder({"person.csv": PEOPLE, "drug_exposure.csv": DRUG + "1,1,10,2020-01-01\n"}))
    second = folder({"person.csv": PERSON + "1,8532,2000,z\n"}, "second")
    with pytest.raises(InputError, match="does not replace their rows in drug_exposure"):
        load(db, second, replace=True)

    load(db, folder({"drug_exposure.csv": DRUG + "2,1,20,2020-01-01\n"}, "second"), replace=True)
    assert rows_of(db, "cdm.person", "person_source_value") == [("z",)]
    assert rows_of(db, "cdm.drug_exposure", DRUGS) == [(2, 1, 20)]
    assert rows_of(db, "results.record_count", "record_type records_read") == [
        ("drug_exposure", 1),
        ("person", 1),
    ]


def test_two_copies_of_an_export_load_as_one(duck, folder, load, tmp_path):
    export = folder({"person.csv": PEOPLE})
    load(duck, export, shutil.make_archive(tmp_path / "copy", "zip", export), replace=True)
    assert duck.count("cdm.person") == 3


def test_broken_keys_and_links_are_kept_and_counted(db, folder, load):
    drugs = "1,1,10,2020-01-02,2020-01-01,7\n1,2,10,2020-01-01,,7\n2,9,11,2020-01-01,,8\n3,1,0,2020-01-01,,\n"
    files = {
        "person.csv": PERSON + "1,8507,1950,a\n1,8507,1951,a\n2,8507,1950,b\n",
        "observation_period.csv": "observation_period_id,person_id,observation_period_start_date\n"
        "1,1,2020-01-01\n",
        "provider.csv": "provider_id,provider_name\n1,a\n1,a\n",
        "concept.csv": "concept_id,concept_name\n10,aspirin\n",
        "visit_occurrence.csv": VISIT + "7,1,0,2020-01-01\n7,1,0,2020-01-02\n",
        "drug_exposure.csv": DRUG.strip() + ",drug_exposure_end_date,visit_occurrence_id\n" + drugs,
    }
    assert load(db, folder(files))["drug_exposure"] == (4, 4, 0)
    assert findings(db) == {
        ("person", "repeat the key of another row"): 1,
        ("person", "share a person id but differ in birth year or sex"): 2,
        ("person", "have no observation period"): 1,
        ("provider", "repeat the key of another row"): 1,
        ("visit_occurrence", "repeat the key of another row"): 1,
        ("drug_exposure", "repeat the key of another row"): 1,
        ("drug_exposure", "belong to no person"): 1,
        ("drug_exposure", "point to a visit that is absent"): 1,
        ("drug_exposure", "point to another person's visit"): 1,
        ("drug_exposure", "end before they start"): 1,
        ("drug_exposure", "have a concept that is not in CONCEPT"): 1,
    }


def test_a_sites_own_cdm_is_checked_in_place(target):
    db = Database(target, cdm_schema="site")
    with db.transaction():
        db.execute(query("CREATE SCHEMA site"))
        db.execute(query('CREATE TABLE site."PERSON" AS SELECT 1 AS "PERSON_ID", 1950 AS birth_year'))
        db.execute(query("CREATE TABLE site.death AS SELECT 2 AS person_id, DATE '2020-01-01' AS death_date"))
        install(db, create_cdm=False)
        assert findings(db) == {
            ("person", "lack the column year_of_birth"): 1,
            ("person", "have no observation period"): 1,
            ("death", "belong to no person"): 1,
        }


def test_rows_written_back_are_no_flaw_of_the_sites(db):
    add_rows(db, "cdm.concept", "concept_id", (1,))
    columns = "observation_id person_id observation_concept_id observation_date observation_source_value"
    add_rows(
        db, "cdm.observation", columns, (-1, 7, 441207, day(0), WRITE_BACK_MARKER), (1, 7, 1, day(0), None)
    )
    assert findings(db) == {("observation", "belong to no person"): 1}
