"""A site's PostgreSQL CDM, built from OHDSI's field definitions, and the checks that OHDSI runs on one."""

import csv
from dataclasses import dataclass
from datetime import date

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from omop_adapter.database import Database
from omop_adapter.schema.cdm import RENAMED_COLUMNS, VOCABULARY_TABLES

CDM, VOCABULARY, RESULTS = "omop", "vocab", "scratch"
SQL_TYPES = {"float": "numeric", "datetime": "timestamp", "varchar(max)": "text"}

# What a full vocabulary says of the concepts in written rows; ids and domains are OHDSI's.
STANDARD_DOMAINS = {
    "Observation": [441207],
    "Type Concept": [32880, 32817, 32818, 32821, 32825, 32827, 32831, 32838, 32856],
    "Language": [4180186],
    "Metadata": [32678, 1147127, 1147138, 1147156, 1147165, 13, 19, 21, 27, 5085],
    "Relationship": [44818768, 44818866, 44818770, 44818868, 44818890, 44818792],
}


@dataclass(frozen=True)
class Field:
    table: str
    name: str
    type: str
    required: bool
    is_key: bool
    refers_to: tuple | None
    domain: str | None

    @property
    def home(self):
        return home_of(self.table)

    @property
    def parent(self):
        return home_of(self.refers_to[0])


def home_of(table):
    return f"{VOCABULARY if table in VOCABULARY_TABLES else CDM}.{table}"


def read_fields(shared_data, version):
    with (shared_data / f"omop-cdm-spec/OMOP_CDMv{version}_Field_Level.csv").open(encoding="latin-1") as file:
        return [
            Field(
                row["cdmTableName"].lower(),
                row["cdmFieldName"].strip('"').lower(),
                SQL_TYPES.get(row["cdmDatatype"].lower(), row["cdmDatatype"].lower()),
                row["isRequired"] == "Yes",
                row["isPrimaryKey"] == "Yes",
                (row["fkTableName"].lower(), row["fkFieldName"].lower())
                if row["isForeignKey"] == "Yes"
                else None,
                None if row["fkDomain"] in ("", "NA") else row["fkDomain"],
            )
            for row in csv.DictReader(file)
        ]


def build_site(url, fields, folder, role):
    """Fill an empty database with a folder of Parquet tables, then turn every key on."""
    tables = {field.table: [each for each in fields if each.table == field.table] for field in fields}
    db = Database(url)
    with db.transaction():
        run = db.driver.execute
        run(f"CREATE SCHEMA {CDM}; CREATE SCHEMA {VOCABULARY}; CREATE SCHEMA {RESULTS}")
        for table, columns in tables.items():
            listed = ", ".join(f'"{each.name}" {each.type}{" NOT NULL" * each.required}' for each in columns)
            run(f"CREATE TABLE {home_of(table)} ({listed})")
        for file in sorted(folder.glob("*.parquet")):
            _add(db, file.stem.lower(), pq.read_table(file), tables)
        _complete_vocabulary(db, tables)
        for field in fields:
            if field.is_key:
                run(f'ALTER TABLE {field.home} ADD PRIMARY KEY ("{field.name}")')
        keys = {(field.table, field.name) for field in fields if field.is_key}
        for field in fields:
            # CONCEPT's own descriptive tables are no concern of written rows.
            if field.refers_to in keys and field.table not in VOCABULARY_TABLES:
                run(f'ALTER TABLE {field.home} ADD FOREIGN KEY ("{field.name}") REFERENCES {field.parent}')
        run(
            f"""CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA {RESULTS} TO {role};
            GRANT USAGE ON SCHEMA {CDM}, {VOCABULARY} TO {role};
            GRANT SELECT ON ALL TABLES IN SCHEMA {CDM}, {VOCABULARY} TO {role}; ANALYZE"""
        )
    return url.replace("sequela@", f"{role}@")


def _add(db, table, rows, tables):
    names = {each.name for each in tables[table]}
    earlier = {new: old for old, new in RENAMED_COLUMNS.items() if old in names}
    rows = rows.rename_columns([earlier.get(name, name) for name in rows.column_names])
    rows = rows.select([name for name in rows.column_names if name in names])
    db.engine.append(db.driver, home_of(table), ", ".join(f'"{name}"' for name in rows.column_names), rows)


def _complete_vocabulary(db, tables):
    known = {row[0] for row in db.driver.execute(f"SELECT concept_id FROM {VOCABULARY}.concept")}
    added = [(0, "Metadata")] + [(each, domain) for domain, ids in STANDARD_DOMAINS.items() for each in ids]
    rows = [
        {
            "concept_id": concept_id,
            "concept_name": f"Concept {concept_id}",
            "domain_id": domain,
            "vocabulary_id": domain[:20],
            "concept_class_id": domain,
            "standard_concept": "S" if concept_id else None,
            "concept_code": str(concept_id),
            "valid_start_date": date(1970, 1, 1),
            "valid_end_date": date(2099, 12, 31),
        }
        for concept_id, domain in added
        if concept_id not in known
    ]
    _add(db, "concept", pa.Table.from_pylist(rows), tables)


def fetch(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def fingerprint(url, fields):
    """The content of every table of the CDM and vocabulary."""
    parts = (
        f"SELECT '{home}', count(*), sum(hashtext(stored::text)) FROM {home} AS stored"
        for home in sorted({field.home for field in fields})
    )
    return fetch(url, " UNION ALL ".join(parts) + " ORDER BY 1")


STANDARD_FIELDS = {
    "observation_concept_id", "observation_type_concept_id", "qualifier_concept_id", "unit_concept_id",
    "obs_event_field_concept_id", "note_type_concept_id", "note_class_concept_id", "encoding_concept_id",
    "language_concept_id", "note_event_field_concept_id",
}  # fmt: skip
WRITTEN = {
    "observation": "observation_source_value LIKE 'sequela:%'",
    "note": "note_source_value LIKE 'sequela:%'",
    "fact_relationship": "true",
}


def quality_violations(url, fields, schema):
    """The Data Quality Dashboard's checks that any written row fails, with the number of such rows."""
    failed = {}
    for name, table, condition in _checks(fields):
        counting = f"SELECT count(*) FROM {schema}.{table} AS ours WHERE {WRITTEN[table]} AND ({condition})"
        ((rows,),) = fetch(url, counting.replace("{own}", f"{schema}.{table}"))
        if rows:
            failed[name] = rows
    return failed


def _checks(fields):
    concepts = f"SELECT concept_id FROM {VOCABULARY}.concept"
    standard = f"{concepts} WHERE standard_concept = 'S' AND invalid_reason IS NULL"
    for field in (each for each in fields if each.table in WRITTEN):
        value = f'ours."{field.name}"'
        conditions = {
            "cdmDatatype": (field.type == "integer" and f"{value} NOT BETWEEN -2147483648 AND 2147483647")
            or ("varchar" in field.type and f"{value} <> {value}::{field.type}"),
            "isRequired": field.required and f"{value} IS NULL",
            "isPrimaryKey": field.is_key
            and f"(SELECT count(*) FROM {{own}} WHERE {field.name} = {value}) > 1",
            "isForeignKey": field.refers_to
            and f"{value} IS NOT NULL AND {value} NOT IN (SELECT {field.refers_to[1]} FROM {field.parent})",
            "fkDomain": field.domain
            and f"{value} <> 0 AND {value} NOT IN ({concepts} WHERE domain_id = '{field.domain}')",
            "isStandardValidConcept": field.name in STANDARD_FIELDS
            and f"{value} <> 0 AND {value} NOT IN ({standard})",
        }
        yield from (
            (f"{check} {field.table}.{field.name}", field.table, sql)
            for check, sql in conditions.items()
            if sql
        )
    for column in ("observation_concept_id", "observation_type_concept_id", "observation_source_concept_id"):
        yield f"completeness {column}", "observation", f"{column} = 0"
    for table in ("observation", "note"):
        day, same = f"ours.{table}_date", "person_id = ours.person_id"
        yield f"plausibleValue {table}", table, f"{day} NOT BETWEEN '1950-01-01' AND current_date + 1"
        yield (
            f"plausibleAfterBirth {table}",
            table,
            f"extract(year FROM {day}) < (SELECT year_of_birth FROM {CDM}.person WHERE {same})",
        )
        yield (
            f"plausibleBeforeDeath {table}",
            table,
            f"{day} > (SELECT min(death_date) + 60 FROM {CDM}.death WHERE {same})",
        )
        yield (
            f"withinVisitDates {table}",
            table,
            f"""EXISTS (SELECT FROM {CDM}.visit_occurrence
            WHERE visit_occurrence_id = ours.visit_occurrence_id
            AND {day} NOT BETWEEN visit_start_date - 7 AND visit_end_date + 7)""",
        )
