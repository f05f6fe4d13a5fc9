"""Synthetic hospitals in which the cause of every symptom is known."""

from sequela.simulator.hospital import Hospital, simulate
from sequela.simulator.settings import WORLDS, HospitalSettings

__all__ = ["WORLDS", "Hospital", "HospitalSettings", "simulate"]
