import re
from pathlib import Path

import numpy as np

PAGE = Path(__file__).parents[2] / "docs" / "belief-functions.md"


def test_the_examples_give_the_numbers_beside_them():
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL))
    names = {}
    exec(code, names)
    claims = re.findall(r"^(.+)  # ([\d., ]+)$", code, re.MULTILINE)
    assert len(claims) == 3
    for expression, numbers in claims:
        np.testing.assert_allclose(eval(expression, names), eval(numbers), atol=0.005)
