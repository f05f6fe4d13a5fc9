"""The text in DocumentReference and DiagnosticReport."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Iterable
from email.message import Message
from functools import lru_cache
from html.parser import HTMLParser
from zlib import crc32

from fhir_adapter.mapping.codes import wording
from fhir_adapter.mapping.context import Context
from fhir_adapter.mapping.rows import NOTE, Excluded, Row
from fhir_adapter.reading.datatypes import Attachment, CodeableConcept, Period
from fhir_adapter.reading.decoding import Unreadable
from fhir_adapter.reading.resources import DiagnosticReport, DocumentContext, DocumentReference

_PLAIN = ("text/plain", "text/markdown")
_MARKUP = ("text/html", "application/xhtml+xml")


def map_document(document: DocumentReference, key: int, context: Context) -> list[Row]:
    if document.doc_status == "entered-in-error":
        raise Excluded("has status entered-in-error")
    setting = document.context or DocumentContext()
    encounter = setting.encounter[0] if setting.encounter else None
    # `context.period` spans the whole stay, so a discharge summary would be dated at admission by it.
    row = context.fact(
        key, NOTE, document.subject, encounter, document.date or (setting.period or Period()).start
    )
    text = _text_in(each.attachment for each in document.content)
    if not text:
        raise Excluded("holds no plain or HTML text")
    return [_as_note(row, document.type, text, context)]


def map_report(report: DiagnosticReport, key: int, context: Context) -> list[Row]:
    text = _text_in(report.presented_form) or report.conclusion
    if not text:
        raise Excluded("holds no plain or HTML text; its results load as Observations")
    start = report.effective_date_time or (report.effective_period or Period()).start or report.issued
    row = context.fact(key, NOTE, report.subject, report.encounter, start)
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
            text = _VisibleText.of(_decoded(attachment.data, charset))
    return text


@lru_cache(maxsize=256)
def _content_type(header: str | None) -> tuple[str, str]:
    message = Message()
    message["Content-Type"] = header or "text/plain"
    return message.get_content_type(), message.get_content_charset("utf-8")


def _decoded(data: str, charset: str) -> str:
    try:
        return a2b_base64(data).decode(charset)
    except (ValueError, LookupError):
        raise Unreadable("is malformed: its attachment is not base64 text in its stated charset") from None


class _VisibleText(HTMLParser):
    _LINE_BREAKING = frozenset({"p", "div", "br", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6"})
    _HIDDEN = ("script", "style")

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._is_hidden = False

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        parser.feed(html)
        parser.close()
        return "".join(parser._parts).strip()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_hidden = tag in self._HIDDEN
        self._parts.append("\n" if tag in self._LINE_BREAKING else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self._parts.append("\n" if tag in self._LINE_BREAKING else "")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self._parts.append(data)
