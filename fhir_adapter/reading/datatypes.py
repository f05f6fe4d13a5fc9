"""The FHIR R4 data types, cut down to the elements that are mapped. Other elements are skipped."""

from __future__ import annotations

from msgspec import Struct


class Element(Struct, rename="camel", frozen=True, gc=False):
    """Frozen, so that equal values hash alike and are mapped once."""


class BackboneElement(Element, frozen=True):
    """Decoding fails on a modifier extension, which could turn the element's meaning round."""

    modifier_extension: tuple[()] = ()


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None
    display: str | None = None
    user_selected: bool = False


class CodeableConcept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str | None = None

    def codes(self) -> set[str | None]:
        return {coding.code for coding in self.coding}


class Identifier(Element, frozen=True):
    system: str | None = None
    value: str | None = None


class Reference(Element, frozen=True):
    reference: str | None = None
    identifier: Identifier | None = None


class NamedReference(Reference, frozen=True):
    display: str | None = None


class Meta(Element, frozen=True):
    version_id: str | None = None
    last_updated: str | None = None
    source: str | None = None


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Quantity(Element, frozen=True):
    value: float | None = None
    comparator: str | None = None
    unit: str | None = None
    system: str | None = None
    code: str | None = None


class Range(Element, frozen=True):
    low: Quantity | None = None
    high: Quantity | None = None


class ReferenceRange(Range, frozen=True):
    type: CodeableConcept | None = None
    applies_to: tuple[CodeableConcept, ...] = ()
    age: Range | None = None


class Ratio(Element, frozen=True):
    numerator: Quantity | None = None
    denominator: Quantity | None = None


class Extension(Element, frozen=True):
    url: str = ""
    extension: tuple[Extension, ...] = ()
    value_coding: Coding | None = None
    value_code: str | None = None


class HumanName(Element, frozen=True):
    family: str | None = None
    given: tuple[str | None, ...] = ()
    text: str | None = None


class Attachment(Element, frozen=True):
    content_type: str | None = None
    data: str | None = None
    title: str | None = None


class Repeat(Element, frozen=True):
    bounds_period: Period | None = None
    bounds_duration: Quantity | None = None
    count: int | None = None
    frequency: int | None = None
    period: float | None = None
    period_unit: str | None = None
    day_of_week: tuple[str, ...] = ()
    time_of_day: tuple[str, ...] = ()
    when: tuple[str, ...] = ()


class Timing(BackboneElement, frozen=True):
    event: tuple[str, ...] = ()
    repeat: Repeat | None = None
    code: CodeableConcept | None = None


class DoseAndRate(Element, frozen=True):
    dose_quantity: Quantity | None = None


class Dosage(BackboneElement, frozen=True):
    sequence: int | None = None
    text: str | None = None
    timing: Timing | None = None
    route: CodeableConcept | None = None
    dose_and_rate: tuple[DoseAndRate, ...] = ()
