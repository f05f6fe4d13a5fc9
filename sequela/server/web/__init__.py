"""HTTP itself: reading a request within limits, and wording a refusal."""
