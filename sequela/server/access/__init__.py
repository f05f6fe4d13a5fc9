"""Who may do what, and the record of who saw which patient."""

from sequela.server.access.audit import audit
from sequela.server.access.rights import Caller, need

__all__ = ["Caller", "audit", "need"]
