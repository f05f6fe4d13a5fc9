"""What the reaction engine reasons about: reaction episodes, treatments and rival diagnoses."""

from dst.adr.candidates.building import build_candidates, build_histories, choose_terms, pair_cases
from dst.adr.candidates.settings import CandidateSettings

__all__ = ["CandidateSettings", "build_candidates", "build_histories", "choose_terms", "pair_cases"]
