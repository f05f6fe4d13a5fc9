"""Copies a server's resources, or its changes, by bulk export or by search."""
