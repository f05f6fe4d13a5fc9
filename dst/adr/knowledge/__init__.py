"""Evidence from outside the records: leaflets, negative controls and experts' opinions."""

from dst.adr.knowledge.loading import load_knowledge, reactions_named
from dst.adr.knowledge.opinions import add_opinion, import_opinions

__all__ = ["add_opinion", "import_opinions", "load_knowledge", "reactions_named"]
