"""Analyses that run in the database. Only sufficient statistics reach Python."""
