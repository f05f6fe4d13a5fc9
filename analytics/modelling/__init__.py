"""What regression, survival and causal models share: formulas, checked rows, fitting and resampling."""
