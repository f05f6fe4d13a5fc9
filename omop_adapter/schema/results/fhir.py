"""FHIR input as staged, so that references and codes can be resolved again when more arrives."""

from datetime import datetime
from typing import ClassVar

from sqlmodel import Field

from omop_adapter.schema.base import ResultTable


class FhirPart(ResultTable, table=True):
    """One Bundle, or the resources of one file that are in no Bundle."""

    indexes: ClassVar = [["part_id"], ["load_id"]]

    part_id: int = Field(primary_key=True, description="Unique over all loads.")
    load_id: int = Field(description="Counts up with each load.")
    source: str = Field(description="The file, or archive member.")
    place: str = Field(description="What its records' numbers count, such as line or entry.")
    folder_id: int = Field(description="A hash of the file's folder, or of the source name if one was given.")
    has_patients: bool = Field(description="Whether it holds a Patient.")
    has_others: bool = Field(description="Whether it holds any other mapped resource.")
    variant: int = Field(description="As in fhir_record.")


class FhirRecord(ResultTable, table=True):
    """One row that a version of a resource maps to. Keys are hashes of source, type and id."""

    indexes: ClassVar = [
        ["record_id"],
        ["load_id"],
        ["part_id"],
        ["resource_key"],
        ["row_key"],
        ["patient_key"],
        ["medication_key"],
    ]

    record_id: int = Field(primary_key=True, description="This version of the resource, as read.")
    item: int = Field(primary_key=True, description="0 for the resource, then those that it contains.")
    piece: int = Field(primary_key=True, description="Counts an item's rows from 0.")
    load_id: int = Field(description="The load that brought it.")
    part_id: int = Field(description="Where it came from; see fhir_part.")
    place_number: int = Field(description="Its line or entry there.")
    record_type: str = Field(description="The resource type.")
    resource_id: str | None = Field(description="The resource's FHIR id.")
    resource_key: int = Field(description="The resource. Its versions share this.")
    variant: int = Field(
        description="0, or a hash that tells apart unnamed sources using the same ids; -1 if it fits several."
    )
    version_number: int | None = Field(description="meta.versionId, if a number.")
    updated_at: datetime | None = Field(description="meta.lastUpdated, in UTC.")
    digest: int | None = Field(description="A checksum of the mapped content, which breaks ties.")
    superseded: bool = Field(description="Whether another version replaces this one.")
    kind: str = Field(description="person, visit, fact, note, medication, alias, deleted or excluded.")
    row_key: int = Field(description="What references point at. With the variant, the CDM row's id.")
    exclusion: str | None = Field(description="Why the resource is no event.")
    patient_key: int | None = Field(description="Its patient.")
    encounter_key: int | None = Field(description="Its encounter; for an encounter, the one it is part of.")
    medication_key: int | None = Field(description="The Medication that gives its drug.")
    order_key: int | None = Field(
        description="The prescription behind a dose, or behind an undated dispensing."
    )
    reason_key: int | None = Field(description="The Condition that a drug was given for.")
    reason_code_id: int | None = Field(description="The coded reason that a drug was given for.")
    code_id: int | None = Field(description="What happened; see fhir_coding.")
    concept_id: int | None = Field(description="A person's gender, or the kind of visit.")
    type_concept_id: int | None = Field(description="The OMOP type concept.")
    start_at: datetime | None = Field(description="Start or birth, in local time as written.")
    end_at: datetime | None = Field(description="End or death, in local time as written.")
    date_precision: str | None = Field(description="month or year, if the start is not known to the day.")
    age_days: int | None = Field(description="Age at the start, where only that is given.")
    end_rule: str | None = Field(description="How a drug's end is found; empty if it is stated.")
    amount: float | None = Field(description="A result, or a quantity of drug.")
    unit_code_id: int | None = Field(description="The amount's unit.")
    operator_concept_id: int | None = Field(description="The comparator that makes the amount a bound.")
    value_code_id: int | None = Field(description="A coded result, or an allergen.")
    range_low: float | None = Field(description="Lower limit of normal.")
    range_high: float | None = Field(description="Upper limit of normal.")
    days_supply: int | None = Field(description="Days of drug supplied, if stated.")
    refills: int | None = Field(description="Repeats allowed.")
    label: str | None = Field(description="A source value: gender, class, status, result, route or title.")
    body: str | None = Field(description="A note's text, or dosage instructions.")
    text_key: int | None = Field(description="A checksum and the length of a note's text, which find copies.")
    detail: str | None = Field(description="A person's hashed traits, or where a visit ended.")
    origin: str | None = Field(description="A person's source, or where a visit was admitted from.")
    race_concept_id: int | None = Field(description="A person's race.")
    ethnicity_concept_id: int | None = Field(description="A person's ethnicity.")


class FhirCoding(ResultTable, table=True):
    """One coding of a CodeableConcept."""

    indexes: ClassVar = [["code_id"], ["concept_code"]]

    code_id: int = Field(primary_key=True, description="A hash of the CodeableConcept and its domain.")
    preference: int = Field(primary_key=True, description="The order in which its codings are tried.")
    domain_id: str = Field(description="The OMOP domain that it falls in when unmapped.")
    vocabulary_id: str = Field(description="The OMOP vocabulary, else the code system.")
    concept_code: str = Field(description="The code, spelt as that vocabulary does.")
    concept_name: str | None = Field(description="The best name that came with it.")
    name_preference: int = Field(description="0 for its own display; higher for borrowed names.")
    known_concept_id: int | None = Field(description="Its standard concept, if built in.")


class FhirCodeMap(ResultTable, table=True):
    """What a CodeableConcept stands for under the loaded vocabulary: one row per target."""

    indexes: ClassVar = [["code_id"]]

    code_id: int = Field(primary_key=True, description="See fhir_coding.")
    target: int = Field(primary_key=True, description="Counts its targets from 0.")
    written_domain_id: str = Field(description="The domain that its resource suggests.")
    domain_id: str = Field(description="The target's domain, which picks the CDM table.")
    vocabulary_id: str = Field(description="Vocabulary of the chosen coding.")
    source_value: str = Field(description="Code of the chosen coding.")
    source_concept_id: int = Field(description="Its concept in the vocabulary, else a local one.")
    is_local: bool = Field(description="Whether that concept is local.")
    concept_id: int = Field(description="The standard concept, or 0.")
    value_concept_id: int | None = Field(description="The target of its Maps to value.")


class FhirPerson(ResultTable, table=True):
    """A person who came from FHIR. Only these persons' rows are ever replaced by a FHIR load."""

    indexes: ClassVar = [["person_id"], ["patient_key"], ["patient_id"]]

    person_id: int = Field(primary_key=True, description="The person.")
    patient_key: int = Field(description="As in fhir_record.")
    variant: int = Field(description="As in fhir_record.")
    source_name: str | None = Field(description="The source's name or base URL, if known.")
    patient_id: str | None = Field(description="The Patient's FHIR id there.")
