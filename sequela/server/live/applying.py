"""Applies messages exactly once, and keeps one that fails from holding up the others."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Sequence

from fhir_adapter.messages import OTHER_TYPE, deletion_message, load_messages
from omop_adapter.database import Database
from omop_adapter.errors import WriterBusy
from omop_adapter.installation import SITES_OWN_CDM
from sequela.server.faults import describe
from sequela.server.live.accounts import add_to_tally, set_aside
from sequela.server.live.published import source_of
from sequela.server.live.scoring import Scorer
from sequela.server.live.settings import LiveSettings
from sequela.server.storage import inbox
from sequela.server.storage.inbox import Pending

log = logging.getLogger("sequela.server")

FAILED = "was in a message that failed; see set_aside_message"
UNSCORED = "could not be scored, and waits for the next refit"

# Takes the patients whose results were just committed, or None for all.
Announce = Callable[[Sequence[int] | None], None]


class Applier:
    """For the writer's thread alone."""

    def __init__(self, db: Database, scorer: Scorer, settings: LiveSettings, announce: Announce) -> None:
        self._db, self._scorer, self._settings, self._announce = db, scorer, settings, announce
        self._source_name: str | None = None

    def source_name(self, db: Database) -> str:
        if self._source_name is None:
            self._source_name = source_of(db, self._settings)
        return self._source_name

    def apply(self, messages: Sequence[Pending]) -> None:
        """Raises only if the fault is in none of the messages, such as when the database is away."""
        if not messages:
            self._commit([])
        elif not self._db.owns_cdm:
            self._refuse(messages, SITES_OWN_CDM)
        elif self._fault(messages) is None:
            return
        elif half := len(messages) // 2:
            self.apply(messages[:half])
            self.apply(messages[half:])
        # The first failure may have been a passing one.
        elif why_unscored := self._fault(messages):
            if why_unloaded := self._fault(messages, score=False):
                log.error("A message was set aside: %s", why_unloaded)
                self._refuse(messages, why_unloaded)
            else:
                log.error("A message was loaded, but its patient was not scored: %s", why_unscored)

    def _fault(self, messages: Sequence[Pending], score: bool = True) -> str | None:
        """Apply the messages, or say why they could not be."""
        try:
            self._commit(messages, score)
        except WriterBusy:
            raise
        except Exception as error:
            # If a load of nothing fails as well, the messages are not to blame.
            with self._db.transaction():
                self._scorer.follow(self._db)
                load_messages(self._db, [], self.source_name(self._db))
                self._db.undo()
            return describe(error)
        return None

    def _commit(self, messages: Sequence[Pending], score: bool = True) -> None:
        db, scorer, before = self._db, self._scorer, self._scorer.followed
        with scorer.transaction(db):
            persons = scorer.follow(db)
            if messages:
                delivery = load_messages(db, list(map(_content, messages)), self.source_name(db))
                persons.update(delivery.persons)
                delivery.outcomes["Patient", UNSCORED] = 0 if score else len(persons)
                add_to_tally(db, delivery.outcomes)
                faults = [(messages[index], reason) for index, reason in sorted(delivery.faults.items())]
                set_aside(db, faults, self._settings.kept_messages)
                inbox.remove(db, [message.message_id for message in messages])
            if score:
                scorer.update(db, persons)
            else:
                scorer.withdraw(db, persons)
        if before and scorer.followed and before.run_id != scorer.followed.run_id:
            self._source_name = None
            self._announce(None)
        elif persons:
            self._announce(sorted(persons))

    def _refuse(self, messages: Sequence[Pending], reason: str) -> None:
        with self._db.transaction():
            set_aside(self._db, [(message, reason) for message in messages], self._settings.kept_messages)
            add_to_tally(self._db, Counter({(OTHER_TYPE, FAILED): len(messages)}))
            inbox.remove(self._db, [message.message_id for message in messages])


def _content(message: Pending) -> bytes:
    if message.kind == "delete":
        return deletion_message(message.reference or "", message.received_at)
    return (message.body or "").encode()
