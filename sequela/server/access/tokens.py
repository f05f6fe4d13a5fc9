"""Named tokens with rights. Only their hashes are stored."""

from __future__ import annotations

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from omop_adapter.clock import now
from omop_adapter.database import Database
from omop_adapter.errors import InputError

RIGHTS = ("send", "read", "review")
# The owner's alone: tokens and the audit trail.
MANAGE = "manage"
MOST_DAYS = 3650

_NAME = re.compile(r"\w[\w.@' -]{0,63}")


@dataclass(frozen=True)
class Caller:
    name: str
    rights: frozenset[str]


OWNER = Caller("owner", frozenset({*RIGHTS, MANAGE}))


@dataclass(frozen=True)
class Token:
    """What is known of a token, short of the token itself."""

    name: str
    rights: list[str]
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    @property
    def is_valid(self) -> bool:
        return not self.revoked_at and not (self.expires_at and self.expires_at <= now())


def new_secret() -> str:
    return f"sqa_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    # A generated secret has 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def add_token(db: Database, name: str, rights: Iterable[str], days: float | None = None) -> str:
    """Make a token and return it. It cannot be shown again."""
    granted = set(rights)
    if not granted or not granted <= set(RIGHTS):
        raise InputError(f"A token needs one or more of the rights {', '.join(RIGHTS)}, and no others.")
    if not _NAME.fullmatch(name) or name != name.strip():
        raise InputError("A token's name is up to 64 letters, digits, spaces and . @ ' - _")
    if days is not None and not 0 < days <= MOST_DAYS:
        raise InputError(f"A token's days must be over 0 and at most {MOST_DAYS}.")
    taken = [OWNER.name, *(token.name for token in list_tokens(db) if token.is_valid)]
    if name.casefold() in map(str.casefold, taken):
        raise InputError(f"The name {name} is taken. Choose another, or revoke that token first.")
    secret, moment = new_secret(), now()
    row = {
        "digest": digest_of(secret),
        "name": name,
        "rights": " ".join(right for right in RIGHTS if right in granted),
        "created_at": moment,
        "expires_at": moment + timedelta(days) if days else None,
    }
    db.add_rows("results.access_token", [row])
    return secret


def revoke_token(db: Database, name: str) -> None:
    if not any(token.name == name and not token.revoked_at for token in list_tokens(db)):
        raise InputError("No token in use has that name. `sequela token list` shows the names.")
    db.execute("server/revoke_token", name=name, revoked_at=now().isoformat(" "))


def list_tokens(db: Database) -> list[Token]:
    """Every token that was made, oldest first."""
    return sorted(tokens_by_digest(db).values(), key=lambda token: (token.created_at, token.name))


def tokens_by_digest(db: Database) -> dict[str, Token]:
    return {
        row["digest"]: Token(
            row["name"], row["rights"].split(), row["created_at"], row["expires_at"], row["revoked_at"]
        )
        for row in db.read("results.access_token").to_pylist()
    }
