"""Turns the inbox into CDM rows and scored cases, and refits the model. See `docs/reference/live.md`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
