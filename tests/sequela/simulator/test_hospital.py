"""The files are valid OMOP, repeatable, and hold the traps of real records."""

import duckdb
import pandas as pd
import pytest

from omop_adapter.errors import InputError
from omop_adapter.files.sources import walk
from omop_adapter.loading import check_integrity, load_omop
from omop_adapter.record_counts import LoadLedger
from sequela.simulator import simulate


@pytest.fixture(scope="module")
def ask(hospital):
    """Answers a query over the hospital's files, without any of Sequela's code."""
    with duckdb.connect() as connection:
        for path in (*hospital.cdm.iterdir(), hospital.truth / "symptoms.parquet"):
            connection.read_parquet(str(path)).create_view(path.stem)
        connection.execute("""
            CREATE TABLE taken AS
            SELECT person_id, concept_name AS drug, drug_type_concept_id AS type,
                drug_exposure_start_date AS day, drug_exposure_end_date AS last_day
            FROM drug_exposure
            JOIN concept_ancestor ON descendant_concept_id = drug_concept_id
            JOIN concept ON concept_id = ancestor_concept_id AND concept_class_id = 'Ingredient';
            CREATE TABLE coded AS
            SELECT *, concept_name AS name, condition_start_date AS day
            FROM condition_occurrence JOIN concept ON concept_id = condition_concept_id;
            CREATE TABLE felt AS
            SELECT *, concept_name AS name FROM symptoms JOIN concept ON concept_id = reaction_concept_id;
        """)
        yield lambda query: connection.execute(query).fetchone()[0]


def contents(hospital):
    return {path.relative_to(hospital.folder): path.read_bytes() for path in hospital.folder.rglob("*.*")}


def test_a_seed_fixes_every_byte(tmp_path):
    first, again, other = (simulate(tmp_path / str(n), 60, seed) for n, seed in enumerate((4, 4, 5)))
    assert contents(first) == contents(again)
    assert not first.read_truth("symptoms").equals(other.read_truth("symptoms"))


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_the_cdm_loads_whole(duck, tmp_path, file_format):
    hospital = simulate(tmp_path, 200, file_format=file_format)
    load_omop(duck, list(walk(hospital.cdm)), LoadLedger(duck, 1))
    assert {table: duck.count(f"cdm.{table}") for table in hospital.rows} == hospital.rows
    assert hospital.rows["person"] == 200
    assert len(check_integrity(duck)) == 0


def test_required_columns_are_filled(hospital, shared_data):
    fields = pd.read_csv(shared_data / "omop-cdm-spec" / "OMOP_CDMv5.4_Field_Level.csv", encoding="latin-1")
    for path in hospital.cdm.iterdir():
        table, spec = pd.read_parquet(path), fields[fields["cdmTableName"] == path.stem]
        assert set(table.columns) == set(spec["cdmFieldName"])
        required = list(spec["cdmFieldName"][spec["isRequired"] == "Yes"])
        assert required and table[required].notna().all(axis=None)


@pytest.mark.parametrize(
    ("table", "day"),
    [
        ("condition_occurrence", "condition_start_date"),
        ("drug_exposure", "drug_exposure_start_date"),
        ("measurement", "measurement_date"),
        ("note", "note_date"),
    ],
)
def test_rows_are_unique_and_lie_in_their_own_visit_and_period(ask, table, day):
    assert ask(f"SELECT count(*) = count(DISTINCT {table}_id) FROM {table}")
    assert ask(f"""
        SELECT bool_and({day} BETWEEN observation_period_start_date AND observation_period_end_date)
            AND bool_and(v.person_id = t.person_id AND {day} BETWEEN visit_start_date AND visit_end_date)
        FROM {table} t JOIN observation_period USING (person_id)
        LEFT JOIN visit_occurrence v USING (visit_occurrence_id)""")


def test_symptoms_are_recorded_as_the_truth_says(ask):
    assert 0.1 < ask("SELECT avg((recorded_as = 'nothing')::INT) FROM felt") < 0.45
    uncoded = ask("""
        SELECT count(*) FROM felt f
        ANTI JOIN coded c ON (c.person_id, c.name, c.day) = (f.person_id, f.name, f.latest_date)
        WHERE recorded_as IN ('code', 'bill')""")
    assert uncoded == 0
    assert ask("""
        SELECT bool_and(contains(coalesce(note_text, ''), lower(name)))
        FROM felt f LEFT JOIN note n ON n.person_id = f.person_id AND note_date = date
        WHERE recorded_as = 'note'""")
    assert ask("SELECT count(*) FROM coded WHERE name = 'Insomnia'") == 0
    assert ask("SELECT count(*) FROM felt WHERE name = 'Insomnia' AND recorded_as = 'note'") > 0


def test_notes_hold_distractors(ask):
    for phrase in ("Denies nausea.", "Mother has nausea.", "Remote history of nausea."):
        assert ask(f"SELECT count(*) FROM note WHERE contains(note_text, '{phrase}')") > 10
    copied = ask("""
        SELECT avg((date IS NULL)::INT) FROM note n
        LEFT JOIN felt f ON f.person_id = n.person_id AND date = note_date AND name = 'Nausea'
        WHERE contains(note_text, 'Complains of nausea')""")
    assert 0.1 < copied < 0.4


def test_the_antiemetic_follows_nausea(ask):
    count = """
        SELECT count(*) FROM felt JOIN taken USING (person_id)
        WHERE name = 'Nausea' AND drug = 'Zorabrex' AND day - date BETWEEN {} AND {}"""
    assert ask(count.format(0, 1)) > 10 * ask(count.format(-21, -20))


def test_one_drug_starts_with_its_indication_and_lasts_a_day(ask):
    assert ask("""
        SELECT bool_and(day IS NOT DISTINCT FROM diagnosed AND last_day = day)
        FROM (SELECT * FROM taken WHERE drug = 'Brulizult')
        FULL JOIN (
            SELECT person_id, min(day) AS diagnosed FROM coded WHERE name = 'Osteoarthritis' GROUP BY 1
        ) USING (person_id)""")


def test_chronic_diagnoses_repeat_and_bills_are_dated_at_discharge(ask):
    assert ask("SELECT count(*) / count(DISTINCT person_id) FROM coded WHERE name = 'Asthma'") > 5
    assert ask("""
        SELECT bool_and(day = visit_end_date AND visit_concept_id = 9201)
        FROM coded JOIN visit_occurrence USING (visit_occurrence_id)
        WHERE condition_type_concept_id = 32821""")


def test_one_drug_is_logged_three_times(ask):
    assert (
        ask("SELECT count(*) FROM (FROM taken SELECT drug GROUP BY 1 HAVING count(DISTINCT type) = 3)") == 1
    )


def test_platelets_fall_only_with_bleeding_that_a_drug_caused(ask):
    mean = """
        SELECT avg(value_as_number) FROM measurement m JOIN felt f USING (person_id)
        WHERE measurement_concept_id = 3024929 AND name = 'Epistaxis' AND measurement_date = date
            AND cause = '{}'"""
    assert ask(mean.format("drug")) < 0.75 * ask(mean.format("other"))


def test_note_length_changes_only_the_notes(tmp_path):
    short, long = (simulate(tmp_path / str(size), 100, note_bytes=size) for size in (0, 1500))
    assert pd.read_parquet(long.cdm / "note.parquet")["note_text"].str.len().mean() == pytest.approx(
        1500, rel=0.1
    )
    changed = {path.name for path, content in contents(long).items() if contents(short)[path] != content}
    assert changed == {"note.parquet", "hospital.json"}


@pytest.mark.parametrize(
    "options",
    [
        {"patients": 1},
        {"patients": 2, "seed": 7},
        {"patients": 40, "drugs": 15, "symptoms": 6, "causal_share": 0.5},
        {"patients": 40, "causal_share": 0, "notes": 1},
        {"patients": 40, "drugs": 300, "symptoms": 200, "causal_share": 0.02},
    ],
)
def test_extreme_sizes(tmp_path, options):
    hospital = simulate(tmp_path, **options)
    concepts = pd.read_parquet(hospital.cdm / "concept.parquet")
    assert concepts["concept_name"].is_unique and concepts["concept_id"].is_unique
    assert (concepts["concept_class_id"] == "Clinical Finding").sum() == hospital.settings.symptoms
    assert hospital.rows["person"] == options["patients"]


def test_a_new_simulation_replaces_the_old_one(tmp_path):
    simulate(tmp_path, 20, file_format="csv")
    hospital = simulate(tmp_path, 10, notes=0)
    assert {path.name for path in hospital.cdm.iterdir()} == {f"{table}.parquet" for table in hospital.rows}
    assert "note" not in hospital.rows


def test_other_data_are_never_overwritten(tmp_path):
    (tmp_path / "cdm").mkdir()
    (tmp_path / "cdm" / "person.csv").write_text("real")
    with pytest.raises(InputError, match="not part of a simulated hospital"):
        simulate(tmp_path, 10)
    assert (tmp_path / "cdm" / "person.csv").read_text() == "real"


@pytest.mark.parametrize("option", [{"patients": 0}, {"world": "flat"}, {"seed": -1}, {"symptoms": 999}])
def test_bad_settings_are_named(tmp_path, option):
    with pytest.raises(InputError, match=next(iter(option))):
        simulate(tmp_path, **option)
    assert not any(tmp_path.iterdir())


def test_many_strong_scaling_drugs_give_at_most_one_event_a_day(tmp_path):
    hospital = simulate(tmp_path, 60, 1, "scales", symptoms=6, causal_share=0.5, strength=10, notes=0)
    events = hospital.read_truth("symptoms")
    assert len(events) > 0
    assert not events.duplicated(["person_id", "reaction_concept_id", "date"]).any()
