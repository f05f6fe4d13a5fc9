"""Does this drug cause this reaction? From the fits' tallies to beliefs, rate ratios and signals."""
