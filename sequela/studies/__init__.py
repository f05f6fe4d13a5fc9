"""Declared studies: a TOML file is checked, run, stored and reported."""
