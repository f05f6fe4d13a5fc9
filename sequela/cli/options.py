"""Groups of options that several commands share.

An option left at None is not passed on, so each default is stated once, in the Python API.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer


def _options_under(panel: str) -> Callable[..., Any]:
    def option(text: str, *flags: str, **more: Any) -> Any:
        return typer.Option(*flags, help=text, rich_help_panel=panel, **more)

    return option


_database, _cohort, _loading, _notes, _reactions, _store = map(
    _options_under, ("Database", "Cohort", "Loading", "Notes", "Reactions", "Store")
)
Files = list[Path] | None


class Options:
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass
class DatabaseOptions(Options):
    db: Annotated[str, _database("A DuckDB file or a postgresql:// URL.", envvar="SEQUELA_DB")] = (
        "sequela.duckdb"
    )
    cdm_schema: Annotated[str, _database("The schema of the CDM.")] = "cdm"
    results_schema: Annotated[str, _database("The schema for results.")] = "results"
    vocabulary_schema: Annotated[str | None, _database("The vocabulary's schema, if not the CDM's.")] = None


@dataclass
class WritingOptions(DatabaseOptions):
    write_schema: Annotated[str | None, _database("Where to write probable reactions back.")] = None


@dataclass
class CohortOptions(Options):
    cohort: Annotated[str | None, _cohort("Only this cohort: its id in COHORT, or an ATLAS JSON file.")] = (
        None
    )
    cohort_table: Annotated[str | None, _cohort("The table of cohorts, as schema.table.")] = None


@dataclass
class LoadOptions(Options):
    replace: Annotated[bool, _loading("Empty the supplied OMOP tables first.", "--replace")] = False
    source_name: Annotated[str | None, _loading("The system that these FHIR files come from.")] = None
    validate: Annotated[bool, _loading("Set aside FHIR resources that fail validation.", "--validate")] = (
        False
    )


@dataclass
class NoteOptions(Options):
    terms: Annotated[Files, _notes("An OBO or CSV file of more terms to find. Repeatable.")] = None
    medcat: Annotated[str | None, _notes("A MedCAT pack, or 'vocabulary' to build one from the CDM.")] = None


@dataclass
class CandidateOptions(Options):
    reactions: Annotated[Path | None, _reactions("A list of reactions, in place of the shipped one.")] = None
    screen_everything: Annotated[
        bool | None, _reactions("Treat every condition as a reaction.", "--screen-everything")
    ] = None
    drugs_from_notes: Annotated[
        bool | None, _reactions("Count drugs that only notes mention.", "--drugs-from-notes")
    ] = None
    auxiliaries: Annotated[Path | None, _reactions("A list of solvents and auxiliary drugs.")] = None
    lab_kinds: Annotated[Path | None, _reactions("A list of which tests are which lab.")] = None
    lab_thresholds: Annotated[Path | None, _reactions("A list of lab values that are reactions.")] = None
    lab_links: Annotated[Path | None, _reactions("A list of lab trends that fit reactions.")] = None
    risk_days: Annotated[int | None, _reactions("How long a risk may outlast a course.")] = None
    seed: Annotated[int | None, _reactions("Seed of everything random.", min=0, max=2**32 - 1)] = None


@dataclass
class ReactionOptions(CandidateOptions):
    fit_patients: Annotated[int | None, _reactions("The most patients to fit on.", min=1)] = None
    leaflets: Annotated[Files, _reactions("Known drug-reaction pairs. Repeatable.")] = None
    controls: Annotated[Files, _reactions("Pairs known to be unrelated, to calibrate on. Repeatable.")] = None
    method: Annotated[str | None, _reactions("default, or paper for DEP-DST as published.")] = None
    false_discovery_rate: Annotated[float | None, _reactions("The share of signals that may be false.")] = (
        None
    )
    forest_reliability: Annotated[float | None, _reactions("The paper method's trust in its forest.")] = None
    leaflet_reliability: Annotated[float | None, _reactions("The paper method's trust in a leaflet.")] = None
    name: Annotated[str | None, _reactions("Keep the results beside the main ones, under this name.")] = None


@dataclass
class StoreOptions(Options):
    per: Annotated[str | None, _store("One row per visit or per person.")] = None
    lookback_days: Annotated[list[int] | None, _store("A window before the index date. Repeatable.")] = None
    gap_days: Annotated[int | None, _store("End look-backs this many days before the index date.")] = None
    bin_days: Annotated[int | None, _store("Split time into bins of this many days.")] = None
    bins: Annotated[int | None, _store("How many bins follow the index date.")] = None
    domains: Annotated[list[str] | None, _store("Only this family of features. Repeatable.")] = None
    statistics: Annotated[list[str] | None, _store("Only this lab statistic. Repeatable.")] = None
    flags: Annotated[bool | None, _store("Store 0 or 1 in place of counts.", "--flags")] = None
    limits_as_values: Annotated[bool | None, _store("Read '<5' as 5.", "--limits-as-values")] = None
    ancestors: Annotated[list[int] | None, _store("Roll up to this concept. Repeatable.")] = None
    ancestor_levels: Annotated[int | None, _store("Roll up this many levels.")] = None
    drug_class: Annotated[str | None, _store("Roll drugs up to atc1, atc2, atc3 or atc4.")] = None
    phecodes: Annotated[Path | None, _store("Roll conditions up by this ICD-to-phecode map.")] = None
    ontology: Annotated[Path | None, _store("Roll conditions up by this OBO file.")] = None
    ontology_terms: Annotated[list[str] | None, _store("Roll up to this term of it. Repeatable.")] = None
    name: Annotated[str | None, _store("Keep the store beside the main one, under this name.")] = None
    analyses: Annotated[bool, _store("Also derive eras, quality metrics and strata.")] = True
    seed: Annotated[int | None, _store("Seed for the strata.", min=0, max=2**32 - 1)] = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a parameter that is a group of options, and hand the command the group."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def flattened(**values: Any) -> None:
        built = {
            name: groups[name](**{field: values.pop(field) for field in fields[name]}) for name in groups
        }
        command(**values, **built)

    own = [each for name, each in parameters.items() if name not in groups]
    shown = [
        each.replace(kind=each.KEYWORD_ONLY)
        for each in own + [f for g in fields.values() for f in g.values()]
    ]
    flattened.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    flattened.__annotations__ = {each.name: each.annotation for each in shown}
    return flattened
