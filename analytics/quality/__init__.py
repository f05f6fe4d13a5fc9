"""How complete and how believable the data are."""

from analytics.quality.assess import assess_quality

__all__ = ["assess_quality"]
