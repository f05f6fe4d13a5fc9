"""Medication, its Request, Statement, Administration and Dispense, and Immunization.

A drug row without an end gets an `end_rule`, which `sql/fhir/resolve/drug_ends.sql` applies.
"""

from __future__ import annotations

import re

from msgspec.structs import replace

from fhir_adapter.mapping import dosing
from fhir_adapter.mapping.codes import CodeBook, is_name_system, wording
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import date_in_words, duration_days, end_of
from fhir_adapter.mapping.rows import (
    ADMINISTRATION,
    DATED_IN_WORDS,
    DISPENSING,
    MEDICATION_LIST,
    PRESCRIPTION,
    SELF_REPORT,
    Excluded,
    Row,
)
from fhir_adapter.mapping.statuses import as_code
from fhir_adapter.reading.datatypes import CodeableConcept, Coding, Dosage, NamedReference, Period, Quantity
from fhir_adapter.reading.resources import (
    DispenseRequest,
    GivenDose,
    Immunization,
    Medication,
    MedicationAdministration,
    MedicationDispense,
    MedicationRequest,
    MedicationStatement,
    MedicationUse,
    ReasonedResource,
)

_NOT_ORDERED = ("proposal", "option")
_NOT_YET_COLLECTED = ("in-progress", "on-hold")
_TAKEN_HOME = {"outpatient", "community", "discharge"}
# Not every such word denies the dose: "hand-held nebulizer", "swallow whole, do not crush".
_NOT_GIVEN = re.compile(
    r"^not\b|\b(not (given|administered|taken)|(?<!hand.)(hold|held)(?! breath)|refused|missed|omitted)\b",
    re.IGNORECASE,
)
_MAX_REFILLS = 999
_NO_PERIOD = Period()


def map_medication(medication: Medication, key: int, context: Context) -> list[Row]:
    """One row for a coded product, else one for each active ingredient of the mix."""
    ingredients = [each for each in medication.ingredient if each.is_active]
    name = _name_from_identifiers(medication, context.codes)
    code = medication.code or CodeableConcept()
    if not code.text and not any(coding.display for coding in code.coding):
        parts = [wording(each.item_codeable_concept) for each in ingredients]
        code = replace(code, text=name or (" / ".join(filter(None, parts)) if code.coding else None))
    rows = []
    if ingredients and not code.coding:
        for each in ingredients:
            row = Row("medication", key)
            if _set_drug(row, each.item_codeable_concept, each.item_reference, context):
                rows.append(row)
    rows = rows or [Row("medication", key, code_id=context.codes.required(code, "Drug"))]
    return rows + context.aliases("Medication", medication.identifier)


def _name_from_identifiers(medication: Medication, codes: CodeBook) -> str | None:
    """A formulary may list a product's name among its codes. Other resources use those codes bare."""
    name = next((each.value for each in medication.identifier if is_name_system(each.system)), None)
    if name:
        for each in medication.identifier:
            codes.optional(CodeableConcept((Coding(each.system, each.value),), name), "Drug")
    return name


def map_request(request: MedicationRequest, key: int, context: Context) -> list[Row]:
    if request.do_not_perform:
        raise Excluded("is an order not to give the drug")
    if request.intent != "order" and (intent := as_code(request.intent)) in _NOT_ORDERED:
        raise Excluded(f"has intent {intent}")
    dosages, supply = request.dosage_instruction, request.dispense_request or DispenseRequest()
    period, validity = dosing.dosing_period(dosages), supply.validity_period or _NO_PERIOD
    start = period.start or validity.start or request.authored_on
    row = _drug_row(request, key, context, PRESCRIPTION, start)
    _set_dosage(row, dosages, supply.quantity, context.codes)
    if 0 <= (supply.number_of_repeats_allowed or 0) <= _MAX_REFILLS:
        row.refills = supply.number_of_repeats_allowed
    fill_days = _set_supply(row, supply.expected_supply_duration, supply.quantity, dosages)
    if not (
        dosing.set_stated_end(row, period.end)
        or dosing.set_duration(row, dosing.planned_days(dosages))
        or dosing.set_duration(row, fill_days and fill_days * (1 + (row.refills or 0)))
    ):
        row.end_at = end_of(validity.end, row.start_at)
        row.end_rule = "validity" if row.end_at else _open_end_rule(request)
    return [row]


def _open_end_rule(request: MedicationRequest) -> str:
    settings = {code for category in request.category for code in category.codes()}
    course = request.course_of_therapy_type.codes() if request.course_of_therapy_type else set()
    if "inpatient" in settings:
        return "in hospital"
    if "acute" not in course and as_code(request.status) == "active":
        return "active"
    if "continuous" in course:
        return "long-term"
    return "default" if settings & _TAKEN_HOME else "stay"


def map_statement(statement: MedicationStatement, key: int, context: Context) -> list[Row]:
    period = statement.effective_period or dosing.dosing_period(statement.dosage)
    start = statement.effective_date_time or period.start or period.end
    if not start and as_code(statement.status) in ("completed", "stopped", "on-hold"):
        raise Excluded("ended at an unknown time")
    start = start or statement.date_asserted or (None if statement.encounter else context.document_date)
    row = _drug_row(statement, key, context, MEDICATION_LIST, start)
    _set_dosage(row, statement.dosage, None, context.codes)
    if not (
        dosing.set_stated_end(row, period.end)
        or dosing.set_duration(row, dosing.planned_days(statement.dosage))
    ):
        row.end_rule = "active" if as_code(statement.status) == "active" else "default"
    return [row]


def map_administration(administration: MedicationAdministration, key: int, context: Context) -> list[Row]:
    given = administration.dosage or GivenDose()
    # An infusion on hold has run until then, but a single dose on hold was not given.
    is_held = as_code(administration.status) == "on-hold" and not administration.effective_period
    if is_held or _NOT_GIVEN.search(wording(given.method) or ""):
        raise Excluded("records a dose that was not given")
    period = administration.effective_period or _NO_PERIOD
    start = administration.effective_date_time or period.start or period.end
    row = _drug_row(administration, key, context, ADMINISTRATION, start)
    row.order_key = context.key(administration.request, "MedicationRequest") if start else None
    row.body, row.label = given.text, wording(given.route)
    _set_amount(row, given.dose, context.codes)
    if not dosing.set_stated_end(row, period.end):
        row.end_at = row.start_at
        row.end_rule = "same day" if administration.effective_period else None
    return [row]


def map_dispense(dispense: MedicationDispense, key: int, context: Context) -> list[Row]:
    if not dispense.when_handed_over and as_code(dispense.status) in _NOT_YET_COLLECTED:
        raise Excluded("has not been handed over")
    dosages = dispense.dosage_instruction
    period = dosing.dosing_period(dosages)
    start = dispense.when_handed_over or dispense.when_prepared or period.start
    row = _drug_row(dispense, key, context, DISPENSING, start)
    if not start and dispense.authorizing_prescription:
        row.order_key = context.key(dispense.authorizing_prescription[0], "MedicationRequest")
    _set_dosage(row, dosages, dispense.quantity, context.codes)
    if not (
        dosing.set_duration(row, _set_supply(row, dispense.days_supply, dispense.quantity, dosages))
        or dosing.set_stated_end(row, period.end)
        or dosing.set_duration(row, dosing.planned_days(dosages))
    ):
        row.end_rule = "dispensed"
    return [row]


def map_immunization(immunization: Immunization, key: int, context: Context) -> list[Row]:
    start = immunization.occurrence_date_time or date_in_words(immunization.occurrence_string)
    if immunization.occurrence_string and not start:
        raise Excluded(DATED_IN_WORDS)
    type_concept_id = ADMINISTRATION if immunization.primary_source else SELF_REPORT
    row = context.fact(key, type_concept_id, immunization, start)
    row.code_id = context.codes.required(immunization.vaccine_code, "Drug")
    row.end_at, row.label = row.start_at, wording(immunization.route)
    _set_amount(row, immunization.dose_quantity, context.codes)
    _set_reason(row, immunization, context)
    return [row]


def _drug_row(use: MedicationUse, key: int, context: Context, type_concept_id: int, start: str | None) -> Row:
    row = context.fact(key, type_concept_id, use, start)
    if not _set_drug(row, use.medication_codeable_concept, use.medication_reference, context):
        context.codes.required(use.medication_codeable_concept, "Drug")
    _set_reason(row, use, context)
    return row


def _set_drug(
    row: Row, code: CodeableConcept | None, reference: NamedReference | None, context: Context
) -> bool:
    """A reference's display names the drug until the Medication itself arrives."""
    row.medication_key = context.key(reference, "Medication")
    if code is None and reference and reference.display:
        code = CodeableConcept(text=reference.display)
    row.code_id = context.codes.optional(code, "Drug")
    return bool(row.medication_key or row.code_id)


def _set_reason(row: Row, resource: ReasonedResource, context: Context) -> None:
    if resource.reason_reference:
        row.reason_key = context.key(resource.reason_reference[0], "Condition")
    if resource.reason_code:
        row.reason_code_id = context.codes.optional(resource.reason_code[0], "Condition")


def _set_dosage(row: Row, dosages: tuple[Dosage, ...], quantity: Quantity | None, codes: CodeBook) -> None:
    if dosages:
        row.body = "; ".join([dosage.text for dosage in dosages if dosage.text]) or None
        row.label = wording(dosages[0].route)
    _set_amount(row, quantity, codes)


def _set_amount(row: Row, quantity: Quantity | None, codes: CodeBook) -> None:
    if quantity:
        row.amount, row.unit_code_id = quantity.value, codes.unit(quantity)


def _set_supply(
    row: Row, stated: Quantity | None, quantity: Quantity | None, dosages: tuple[Dosage, ...]
) -> float | None:
    """The days that one fill lasts. Only a stated supply goes in `days_supply`."""
    if days := duration_days(stated):
        row.days_supply = round(days)
    return days or dosing.days_to_use_up(quantity, dosages)
