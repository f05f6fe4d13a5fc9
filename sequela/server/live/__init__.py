"""Turns the inbox into CDM rows and scored cases, and refits the model. `docs/live.md` has the rules."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
