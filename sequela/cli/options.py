"""The options that several commands share."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import sequela as sq
from sequela.cli.groups import OptionGroup

# What `--help` shows as the value of an option that takes none.
FLAG = ""


def option(value: str, text: str, *names: str, **more: Any) -> Any:
    """An option whose value `--help` calls `value`. A flag names itself, or typer adds a `--no-` twin."""
    return typer.Option(*names, metavar=value, help=text, **more)


_database, _cohort, _loading, _notes, _reactions, _lists, _paper, _store = (
    partial(option, rich_help_panel=panel)
    for panel in (
        "Database",
        "Cohort",
        "Loading",
        "Notes",
        "Reactions",
        "Screening",
        "Method",
        "Store",
    )
)
_SEEDS = {"min": 0, "max": 2**32 - 1, "show_default": "0"}

Files = list[Path] | None
Out = Annotated[Path, option("DIR", "The folder to write to.")]


@dataclass
class DatabaseOptions(OptionGroup):
    db: Annotated[
        str, _database("DB", "A DuckDB file, a postgresql:// URL or a Spark address.", envvar="SEQUELA_DB")
    ] = "sequela.duckdb"
    cdm_schema: Annotated[str, _database("SCHEMA", "The schema of the CDM.")] = "cdm"
    results_schema: Annotated[str, _database("SCHEMA", "The schema for Sequela's own tables.")] = "results"
    vocabulary_schema: Annotated[
        str | None, _database("SCHEMA", "The schema of the vocabulary, if it is not the CDM's.")
    ] = None

    def connect(self) -> "sq.Connection":
        return sq.connect(**self.given())


@dataclass
class WritingOptions(DatabaseOptions):
    write_schema: Annotated[
        str | None,
        _database(
            "SCHEMA",
            "Where to write findings back. By default the CDM if Sequela made it, else the results schema.",
        ),
    ] = None


@dataclass
class CohortOptions(OptionGroup):
    cohort: Annotated[
        str | None, _cohort("ID|FILE", "Only this cohort: a cohort_definition_id, or an ATLAS JSON file.")
    ] = None
    cohort_table: Annotated[
        str | None, _cohort("SCHEMA.TABLE", "The table of cohorts, if it is not the CDM's COHORT.")
    ] = None


@dataclass
class LoadOptions(OptionGroup):
    replace: Annotated[bool, _loading(FLAG, "Empty the supplied OMOP tables first.", "--replace")] = False
    source_name: Annotated[str | None, _loading("NAME", "The system that these FHIR files come from.")] = None
    validate: Annotated[
        bool, _loading(FLAG, "Set aside FHIR resources that fail full validation. Slow.", "--validate")
    ] = False


@dataclass
class NoteOptions(OptionGroup):
    terms: Annotated[Files, _notes("FILE", "More terms to find, as OBO or CSV. Repeatable.")] = None
    medcat: Annotated[
        str | None, _notes("PACK", "Find terms with a MedCAT pack. 'vocabulary' builds one from the CDM.")
    ] = None


@dataclass
class CandidateOptions(OptionGroup):
    risk_days: Annotated[
        int | None, _reactions("DAYS", "How long a drug's risk may outlast its course.", show_default="120")
    ] = None
    seed: Annotated[int | None, _reactions("N", "The seed of everything random.", **_SEEDS)] = None
    reactions: Annotated[Path | None, _lists("FILE", "Your own list of reactions.")] = None
    screen_everything: Annotated[
        bool | None, _lists(FLAG, "Treat every condition as a reaction.", "--screen-everything")
    ] = None
    drugs_from_notes: Annotated[
        bool | None, _lists(FLAG, "Count drugs that only notes mention.", "--drugs-from-notes")
    ] = None
    auxiliaries: Annotated[Path | None, _lists("FILE", "Your own list of solvents to set aside.")] = None
    lab_kinds: Annotated[Path | None, _lists("FILE", "Your own list of which test measures what.")] = None
    lab_thresholds: Annotated[
        Path | None, _lists("FILE", "Your own list of lab values that are reactions.")
    ] = None
    lab_links: Annotated[Path | None, _lists("FILE", "Your own list of lab trends that fit reactions.")] = (
        None
    )


@dataclass
class ReactionOptions(OptionGroup):
    leaflets: Annotated[
        Files, _reactions("FILE", "Known reactions, such as a CSV of drug,reaction. Repeatable.")
    ] = None
    controls: Annotated[
        Files, _reactions("FILE", "Pairs known to be unrelated, to calibrate the estimates on. Repeatable.")
    ] = None
    false_discovery_rate: Annotated[
        float | None, _reactions("SHARE", "The share of signals that may be false.", show_default="0.05")
    ] = None
    fit_patients: Annotated[
        int | None,
        _reactions("N", "The most patients to fit on. All are scored.", min=1, show_default="500000"),
    ] = None
    name: Annotated[
        str | None, _reactions("NAME", "Keep the results beside the main ones, and write nothing back.")
    ] = None
    method: Annotated[
        str | None, _paper("METHOD", "'paper' runs DEP-DST as published.", show_default="default")
    ] = None
    forest_reliability: Annotated[
        float | None, _paper("SHARE", "How far the paper's method trusts its forest.", show_default="0.9")
    ] = None
    leaflet_reliability: Annotated[
        float | None, _paper("SHARE", "How far the paper's method trusts a leaflet.", show_default="0.5")
    ] = None


@dataclass
class StoreOptions(OptionGroup):
    per: Annotated[str | None, _store("ROW", "One row per 'visit' or per 'person'.", show_default="auto")] = (
        None
    )
    lookback_days: Annotated[
        list[int] | None, _store("DAYS", "A window before the index date. Repeatable.")
    ] = None
    gap_days: Annotated[
        int | None, _store("DAYS", "End look-backs this long before the index date.", show_default="0")
    ] = None
    bin_days: Annotated[int | None, _store("DAYS", "Split time into bins of this length.")] = None
    bins: Annotated[int | None, _store("N", "How many bins follow the index date.", show_default="30")] = None
    domains: Annotated[
        list[str] | None, _store("DOMAIN", "Only these features, such as 'drug'. Repeatable.")
    ] = None
    statistics: Annotated[
        list[str] | None, _store("STATISTIC", "Only this statistic of labs, such as 'mean'. Repeatable.")
    ] = None
    flags: Annotated[bool | None, _store(FLAG, "Store 0 or 1 in place of counts.", "--flags")] = None
    limits_as_values: Annotated[
        bool | None, _store(FLAG, "Read a result of 'under 5' as 5.", "--limits-as-values")
    ] = None
    ancestors: Annotated[list[int] | None, _store("ID", "Roll up to this concept. Repeatable.")] = None
    ancestor_levels: Annotated[int | None, _store("N", "Roll up this many levels.")] = None
    drug_class: Annotated[str | None, _store("LEVEL", "Roll drugs up to atc1, atc2, atc3 or atc4.")] = None
    phecodes: Annotated[Path | None, _store("FILE", "Roll conditions up by this ICD-to-phecode map.")] = None
    ontology: Annotated[Path | None, _store("FILE", "Roll conditions up by this OBO ontology.")] = None
    ontology_terms: Annotated[
        list[str] | None, _store("TERM", "Roll up only to this term of the ontology. Repeatable.")
    ] = None
    name: Annotated[str | None, _store("NAME", "Keep the store beside the main one, under this name.")] = None
    analyses: Annotated[bool, _store(FLAG, "Also derive eras, quality metrics and strata.")] = True
    seed: Annotated[int | None, _store("N", "The seed of the strata.", **_SEEDS)] = None
