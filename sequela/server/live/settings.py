"""The section [live] of the server's configuration."""

from dataclasses import dataclass

from omop_adapter.errors import InputError

_MOST = 10_000_000


@dataclass(frozen=True)
class LiveSettings:
    """How notifications become results. `docs/reference/live.md` has the rules."""

    source_name: str | None = None
    """The `--source-name` of the sending system. By default, the source of the patients already loaded."""
    batch_messages: int = 5000
    """The most messages that one transaction takes. Most of its cost is the same for any number."""
    refit_hours: float = 24.0
    """The time between scheduled refits. With 0 they run only on request."""
    false_alert_rate: float = 0.001
    """The chance that a harmless pair ever raises an alert, however often the model is refitted."""
    kept_messages: int = 10_000
    """How many of the messages that were set aside are kept whole. All are counted."""

    def __post_init__(self) -> None:
        for name, least in (("batch_messages", 1), ("refit_hours", 0), ("kept_messages", 1)):
            if not least <= getattr(self, name) <= _MOST:
                raise InputError(f"[live] {name} must be at least {least}, and at most {_MOST:,}.")
        if not 0 < self.false_alert_rate < 1:
            raise InputError("[live] false_alert_rate must lie between 0 and 1.")
