"""Dempster's rule on many pairs of mass functions: one batch in Sequela against a loop in pybelief.

python -m benchmarks.dempster [--pairs N]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import measure, peer_python, show
from dst import Mass, dempster

FRAME = ["a", "b", "c"]
CASES = {
    "3 singletons and the frame": [0b001, 0b010, 0b100, 0b111],
    "all 7 subsets": list(range(1, 8)),
}
PEER_PAIRS = 50_000
PEER = """
import json, sys, time
from pybelief import MassFunction

frame, masks, pairs = json.load(open(sys.argv[1]))
started = time.process_time()
sources = [[MassFunction(frame, dict(zip(masks, values))) for values in pair] for pair in pairs]
built = time.process_time()
combined = [first.combine_dempster(second) for first, second in sources]
done = time.process_time()
print(json.dumps([built - started, done - built, [mass.belief({"a", "b"}) for mass in combined]]))
"""


def ours(masks: list[int], values: np.ndarray) -> tuple[float, float, np.ndarray]:
    subsets = [tuple(name for bit, name in enumerate(FRAME) if mask >> bit & 1) for mask in masks]
    started = time.process_time()
    sources = [Mass(FRAME, dict(zip(subsets, columns, strict=True))) for columns in values]
    built = time.process_time()
    combined = dempster(*sources)
    return built - started, time.process_time() - built, combined.belief(("a", "b"))


def peer(masks: list[int], values: np.ndarray) -> tuple[float, float, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pairs.json"
        path.write_text(json.dumps([FRAME, masks, values.transpose(2, 0, 1).tolist()]))
        return json.loads(measure(peer_python("pybelief", "pybelief"), "-c", PEER, path).output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    pairs = parser.parse_args().pairs
    sample = min(pairs, PEER_PAIRS)
    rows = []
    for name, masks in CASES.items():
        values = np.random.default_rng(0).dirichlet(np.ones(len(masks)), (2, pairs)).transpose(0, 2, 1).copy()
        our_build, our_rule, our_beliefs = ours(masks, values)
        peer_build, peer_rule, peer_beliefs = peer(masks, values[..., :sample])
        np.testing.assert_allclose(our_beliefs[:sample], peer_beliefs, atol=1e-9)
        for work, mine, theirs in [
            ("combine", our_rule, peer_rule),
            ("build and combine", our_build + our_rule, peer_build + peer_rule),
        ]:
            our_rate, peer_rate = pairs / mine, sample / theirs
            rows.append([name, work, f"{our_rate:,.0f}", f"{peer_rate:,.0f}", f"{our_rate / peer_rate:.0f}x"])
    title = f"Pairs per CPU second ({pairs:,} pairs; pybelief on the first {sample:,}, with equal beliefs)"
    show(title, ["Focal sets", "Work", "Sequela", "pybelief", "Ratio"], rows)


if __name__ == "__main__":
    main()
