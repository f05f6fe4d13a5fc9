"""Seeded damage to files and to JSON values, for the tests that fuzz readers."""

import os
import random

# SEQUELA_FUZZ=50 makes a search fifty times as long.
EFFORT = int(os.environ.get("SEQUELA_FUZZ", "1"))

_ODD_BYTES = [
    b"",
    b"\0",
    b'"',
    b",",
    b"\t",
    b"\n",
    b"\r",
    b"\\",
    b"[",
    b"{",
    b".",
    b"-",
    b"\xff",
    b"9" * 5000,
]
ODD_VALUES = [
    *("", " ", "\0", "a\0b", "\ud800", "#", "~nobody", "x" * 5000, "9" * 5000, "urn:", "a/b", ".", "é"),
    *("0000", "2020-13", "2020-02-30", "9999-12-31T23:59:60+14:00", "2020-01-01T24:00:00Z", "0001-01-01"),
    *(0, -1, 1.5, 1e308, 1e-320, 10**400, 2**63, True, None, [], [None], [[]], [{}], {}, {"step": []}),
]


def damaged_copies(content, count):
    chance = random.Random(len(content))
    for _ in range(count * EFFORT):
        copy = bytearray(content)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(copy) + 1)
            if chance.random() < 0.5:
                copy[at : at + 1] = chance.randbytes(1)
            elif chance.random() < 0.9:
                copy[at : at + chance.randint(0, 3)] = chance.choice(_ODD_BYTES)
            else:
                del copy[at:]
        yield bytes(copy)


def with_one_odd_value(value, chance):
    """A copy of a JSON value in which one part, at any depth, is replaced."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.08:
        alike = [odd for odd in ODD_VALUES if isinstance(odd, str) == isinstance(value, str)]
        return chance.choice(alike if chance.random() < 0.7 else ODD_VALUES)
    copy = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = with_one_odd_value(value[key], chance)
    return copy
