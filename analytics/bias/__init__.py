"""The working parts of `sq.pp.detect_bias`."""
