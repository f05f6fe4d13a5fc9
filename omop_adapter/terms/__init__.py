"""The built-in lexicon, and matching it to the concepts that a CDM uses."""
