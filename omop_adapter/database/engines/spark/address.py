"""What a Spark `--db` says: `local[4]?lake=/data/omop&spark.driver.memory=8g`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import unquote

from omop_adapter.errors import InputError

_SERVER = re.compile(r"local\[[^\]]*\](?=$|\?)|(spark|sc)://")
_PASSWORD = re.compile(r"://[^/:@]*:(?!\d+([/,]|$)).*@")
_SMALL_MEGABYTES = 16


def is_spark(target: str) -> bool:
    return _SERVER.match(target) is not None


@dataclass(frozen=True)
class Address:
    server: str
    """A master, or a Spark Connect URL."""
    lake: str | None
    """The folder whose subfolders are schemas. Without one, schemas are those of Spark's catalog."""
    small_bytes: int
    """A statement that reads less than this runs as a single task."""
    settings: dict[str, str]

    @classmethod
    def parse(cls, target: str) -> Address:
        server, _, query = target.partition("?")
        pairs = (option.partition("=") for option in query.split("&") if option)
        options = {key: unquote(value) for key, _, value in pairs}
        lake = options.pop("lake", None)
        small = options.pop("small_mb", str(_SMALL_MEGABYTES))
        if not small.isdecimal():
            raise InputError(f"small_mb must be a whole number of megabytes, not {small!r}.")
        if lake == "":
            raise InputError("Name the lake's folder, as in local[4]?lake=/data/omop.")
        if _PASSWORD.search(server.partition(";")[0]) or _PASSWORD.search(lake or ""):
            raise InputError("Spark takes no password in an address. Give it as a spark.* option.")
        # It is not named, as it may be the tail of a secret that holds an &.
        if any(not key.startswith("spark.") for key in options):
            raise InputError(
                "A Spark --db takes only lake, small_mb and spark.* options. Write an & in a value as %26."
            )
        return cls(server.rstrip("/"), lake, int(small) << 20, options)

    @property
    def is_connect(self) -> bool:
        return self.server.startswith("sc://")

    def __str__(self) -> str:
        """Without tokens and settings, which may be secret."""
        return self.server.partition(";")[0].rstrip("/") + (f"?lake={self.lake}" if self.lake else "")
