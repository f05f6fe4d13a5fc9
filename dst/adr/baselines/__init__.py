"""The field's standard signal-detection methods, for comparison with Sequela's own."""

from dst.adr.baselines.estimates import fit_baselines

__all__ = ["fit_baselines"]
