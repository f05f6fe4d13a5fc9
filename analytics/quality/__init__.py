"""How complete and how believable the data are."""

from analytics.quality.assess import assess_quality
from analytics.quality.metrics import quality_metrics

__all__ = ["assess_quality", "quality_metrics"]
