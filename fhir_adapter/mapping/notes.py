"""The text in DocumentReference and DiagnosticReport."""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Iterable
from email.message import Message
from functools import lru_cache
from html import unescape
from zlib import crc32

from fhir_adapter.mapping.codes import wording
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.dates import earlier_of
from fhir_adapter.mapping.rows import NOTE, Excluded, Row
from fhir_adapter.mapping.statuses import as_code
from fhir_adapter.reading.datatypes import Attachment, CodeableConcept, Period
from fhir_adapter.reading.decoding import Unreadable
from fhir_adapter.reading.resources import DiagnosticReport, DocumentContext, DocumentReference

_PLAIN = ("text/plain", "text/markdown")
_MARKUP = ("text/html", "application/xhtml+xml")
_WHITE_SPACE = b" \t\r\n"
# html.parser takes hours over a long run of unclosed tags, and raises on some declarations.
_TAG = re.compile(
    r"<(script|style)\b[^<>]*+(?<!/)>.*?(?:</\1\s*+>|\Z)|<!--.*?(?:-->|\Z)"
    r"""|<(?:/?([a-z][a-z0-9]*+)|[!?])(?:[^<>"]|"[^<"]*+"|")*+>""",
    re.IGNORECASE | re.DOTALL,
)
_BREAKS = dict.fromkeys(("p", "div", "br", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6"), "\n")
_BREAKS |= {"td": " ", "th": " "}


def map_document(document: DocumentReference, key: int, context: Context) -> list[Row]:
    if as_code(document.doc_status) == "entered-in-error":
        raise Excluded("has status entered-in-error")
    setting = document.context or DocumentContext()
    row = context.fact(key, NOTE, document, _date_of(document.date, setting.period or Period()))
    row.encounter_key = context.key(setting.encounter[0], "Encounter") if setting.encounter else None
    text = _text_in(each.attachment for each in document.content)
    if not text:
        raise Excluded("holds no plain or HTML text")
    return [_as_note(row, document.type, text, context)]


def _date_of(filed: str | None, care: Period) -> str | None:
    """`date` is when the note was filed, which for a migrated note is years after the care that it tells of.

    The period may span a whole stay, so by its start a discharge summary would be dated at admission.
    """
    return earlier_of(filed, care.end) if filed else care.start


def map_report(report: DiagnosticReport, key: int, context: Context) -> list[Row]:
    text = _text_in(report.presented_form) or report.conclusion
    if not text:
        raise Excluded("holds no plain or HTML text; its results load as Observations")
    start = report.effective_date_time or (report.effective_period or Period()).start or report.issued
    row = context.fact(key, NOTE, report, start)
    return [_as_note(row, report.code, text, context)]


def _as_note(row: Row, kind: CodeableConcept | None, text: str, context: Context) -> Row:
    row.kind, row.label = "note", wording(kind)
    row.body = text.replace("\0", " ")
    row.text_key = len(text) << 32 | crc32(row.body.encode())
    row.code_id = context.codes.optional(kind, "Note")
    return row


def _text_in(attachments: Iterable[Attachment]) -> str | None:
    """Attachments are forms of one document, so one is enough: plain text if there is any."""
    text = None
    for attachment in attachments:
        media_type, charset = _content_type(attachment.content_type)
        if attachment.data and media_type in _PLAIN:
            return _decoded(attachment.data, charset)
        if attachment.data and media_type in _MARKUP and not text:
            text = _visible_text(_decoded(attachment.data, charset))
    return text


@lru_cache(maxsize=256)
def _content_type(header: str | None) -> tuple[str, str]:
    message = Message()
    message["Content-Type"] = header or "text/plain"
    return message.get_content_type(), message.get_content_charset("utf-8")


def _decoded(data: str, charset: str) -> str:
    try:
        # FHIR allows white space. Skipping any other stray character would garble the rest of the text.
        packed = data.encode("ascii").translate(None, _WHITE_SPACE) if "\n" in data or " " in data else data
        return a2b_base64(packed, strict_mode=True).decode(charset)
    except (ValueError, LookupError):
        raise Unreadable("is malformed: its attachment is not base64 text in its stated charset") from None


def _visible_text(html: str) -> str:
    def in_place_of(tag: re.Match[str]) -> str:
        space = _BREAKS.get((tag[2] or "").lower(), "")
        return "" if space == " " and tag[0].startswith("</") else space

    try:
        return unescape(_TAG.sub(in_place_of, html)).strip()
    except ValueError:
        raise Unreadable("is malformed: its HTML has a character number that is too long") from None
