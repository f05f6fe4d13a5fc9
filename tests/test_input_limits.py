import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.oversized_inputs import CASES


@pytest.mark.slow
def test_oversized_input_meets_its_limit_within_the_cap_on_memory(tmp_path):
    command = [sys.executable, "-m", "tests.oversized_inputs", tmp_path]
    finished = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    outcomes = dict(map(json.loads, finished.stdout.splitlines()))
    assert {name: outcomes[name] for name, (*_, words) in CASES.items() if words not in outcomes[name]} == {}
