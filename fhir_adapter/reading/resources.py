"""The FHIR R4 resources that are mapped, cut down to the elements that are used.

An element typed `None` belongs to another FHIR release. Declaring it makes decoding fail, where
skipping it would silently lose a drug or a date.
"""

from __future__ import annotations

from msgspec import Raw, field

from fhir_adapter.reading.datatypes import (
    Attachment,
    BackboneElement,
    CodeableConcept,
    Coding,
    Dosage,
    Element,
    Extension,
    HumanName,
    Identifier,
    Meta,
    NamedReference,
    Period,
    Quantity,
    Range,
    Ratio,
    Reference,
    ReferenceRange,
    Timing,
)


class Resource(Element, tag_field="resourceType", tag=True, frozen=True):
    id: str | None = None
    meta: Meta | None = None


class DomainResource(Resource, frozen=True):
    contained: tuple[Raw, ...] = ()
    modifier_extension: tuple[Extension, ...] = ()
    status: str | None = None


class Event(DomainResource, frozen=True):
    """A record of one patient. A type that has its own name for either element renames it."""

    subject: Reference | None = None
    encounter: Reference | None = None


class Patient(DomainResource, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    extension: tuple[Extension, ...] = ()
    name: tuple[HumanName, ...] = ()
    gender: str | None = None
    birth_date: str | None = None
    deceased_date_time: str | None = None
    animal: None = None


class Hospitalization(Element, frozen=True):
    admit_source: CodeableConcept | None = None
    discharge_disposition: CodeableConcept | None = None


class Encounter(Event, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    class_: Coding | None = field(default=None, name="class")
    type: tuple[CodeableConcept, ...] = ()
    period: Period | None = None
    encounter: Reference | None = field(default=None, name="partOf")
    hospitalization: Hospitalization | None = None
    actual_period: None = None


class OnsetResource(Event, frozen=True):
    code: CodeableConcept | None = None
    clinical_status: CodeableConcept | None = None
    verification_status: CodeableConcept | None = None
    onset_date_time: str | None = None
    onset_period: Period | None = None
    onset_age: Quantity | None = None
    onset_range: Range | None = None
    onset_string: str | None = None
    recorded_date: str | None = None
    asserted_date: None = None


class Condition(OnsetResource, frozen=True):
    category: tuple[CodeableConcept, ...] = ()
    abatement_date_time: str | None = None
    abatement_period: Period | None = None
    context: None = None


class Reaction(BackboneElement, frozen=True):
    substance: CodeableConcept | None = None
    manifestation: tuple[CodeableConcept, ...] = ()
    onset: str | None = None


class AllergyIntolerance(OnsetResource, frozen=True):
    subject: Reference | None = field(default=None, name="patient")
    category: tuple[str | None, ...] = ()
    reaction: tuple[Reaction, ...] = ()


class AdverseEvent(Event, frozen=True):
    identifier: Identifier | tuple[Identifier, ...] = ()
    actuality: str | None = None
    event: CodeableConcept | None = None
    date: str | None = None
    detected: str | None = None
    recorded_date: str | None = None
    code: None = None


class Observation(Event, frozen=True):
    category: tuple[CodeableConcept, ...] = ()
    code: CodeableConcept | None = None
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period | None = None
    effective_timing: Timing | None = None
    issued: str | None = None
    focus: tuple[Reference, ...] = ()
    value_quantity: Quantity | None = None
    value_codeable_concept: CodeableConcept | None = None
    value_string: str | None = None
    value_boolean: bool | None = None
    value_integer: int | None = None
    value_range: Range | None = None
    value_ratio: Ratio | None = None
    value_time: str | None = None
    value_date_time: str | None = None
    value_period: Period | None = None
    data_absent_reason: CodeableConcept | None = None
    # Decoded only for a result that has no value, so that it costs the others no time.
    interpretation: Raw = Raw()
    reference_range: tuple[ReferenceRange, ...] = ()
    # A component's elements are a subset of these.
    component: tuple[Observation, ...] = ()
    context: None = None


class Procedure(Event, frozen=True):
    code: CodeableConcept | None = None
    performed_date_time: str | None = None
    performed_period: Period | None = None
    performed_age: Quantity | None = None
    performed_range: Range | None = None
    performed_string: str | None = None
    context: None = None
    not_done: None = None
    occurrence_date_time: None = None
    occurrence_period: None = None


class ReasonedResource(Event, frozen=True):
    reason_code: tuple[CodeableConcept, ...] = ()
    reason_reference: tuple[Reference, ...] = ()
    not_given: None = None


class Immunization(ReasonedResource, frozen=True):
    vaccine_code: CodeableConcept | None = None
    subject: Reference | None = field(default=None, name="patient")
    occurrence_date_time: str | None = None
    occurrence_string: str | None = None
    primary_source: bool = True
    dose_quantity: Quantity | None = None
    route: CodeableConcept | None = None


class Ingredient(BackboneElement, frozen=True):
    item_codeable_concept: CodeableConcept | None = None
    item_reference: NamedReference | None = None
    is_active: bool = True
    item: None = None


class Medication(DomainResource, frozen=True):
    identifier: tuple[Identifier, ...] = ()
    code: CodeableConcept | None = None
    ingredient: tuple[Ingredient, ...] = ()


class MedicationUse(ReasonedResource, frozen=True):
    medication_codeable_concept: CodeableConcept | None = None
    medication_reference: NamedReference | None = None
    medication: None = None


class DispenseRequest(BackboneElement, frozen=True):
    validity_period: Period | None = None
    number_of_repeats_allowed: int | None = None
    quantity: Quantity | None = None
    expected_supply_duration: Quantity | None = None


class MedicationRequest(MedicationUse, frozen=True):
    intent: str | None = None
    do_not_perform: bool = False
    category: tuple[CodeableConcept, ...] = ()
    authored_on: str | None = None
    course_of_therapy_type: CodeableConcept | None = None
    dosage_instruction: tuple[Dosage, ...] = ()
    dispense_request: DispenseRequest | None = None
    context: None = None


class MedicationStatement(MedicationUse, frozen=True):
    encounter: Reference | None = field(default=None, name="context")
    effective_date_time: str | None = None
    effective_period: Period | None = None
    date_asserted: str | None = None
    dosage: tuple[Dosage, ...] = ()
    taken: None = None


class GivenDose(BackboneElement, frozen=True):
    text: str | None = None
    route: CodeableConcept | None = None
    method: CodeableConcept | None = None
    dose: Quantity | None = None


class MedicationAdministration(MedicationUse, frozen=True):
    encounter: Reference | None = field(default=None, name="context")
    effective_date_time: str | None = None
    effective_period: Period | None = None
    request: Reference | None = None
    dosage: GivenDose | None = None


class MedicationDispense(MedicationUse, frozen=True):
    encounter: Reference | None = field(default=None, name="context")
    authorizing_prescription: tuple[Reference, ...] = ()
    quantity: Quantity | None = None
    days_supply: Quantity | None = None
    when_prepared: str | None = None
    when_handed_over: str | None = None
    dosage_instruction: tuple[Dosage, ...] = ()
    not_done: None = None


class DocumentContent(Element, frozen=True):
    attachment: Attachment = Attachment()


class DocumentContext(Element, frozen=True):
    encounter: tuple[Reference, ...] = ()
    period: Period | None = None


class DocumentReference(Event, frozen=True):
    doc_status: str | None = None
    type: CodeableConcept | None = None
    date: str | None = None
    content: tuple[DocumentContent, ...] = ()
    context: DocumentContext | None = None
    indexed: None = None


class DiagnosticReport(Event, frozen=True):
    code: CodeableConcept | None = None
    effective_date_time: str | None = None
    effective_period: Period | None = None
    issued: str | None = None
    conclusion: str | None = None
    presented_form: tuple[Attachment, ...] = ()
    context: None = None


MAPPED_TYPES: tuple[type[DomainResource], ...] = (
    Patient,
    Encounter,
    Condition,
    AllergyIntolerance,
    AdverseEvent,
    Observation,
    Procedure,
    Immunization,
    Medication,
    MedicationRequest,
    MedicationStatement,
    MedicationAdministration,
    MedicationDispense,
    DocumentReference,
    DiagnosticReport,
)
