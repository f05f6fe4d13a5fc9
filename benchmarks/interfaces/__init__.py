"""Every feature, timed through each interface that offers it."""
