"""Runs every speed benchmark, each alone in a process of its own, on small inputs and on large ones.

python -m benchmarks [PART...] [--size small]

Any part also runs by itself, with more options: `python -m benchmarks.notes --help`.
"""

import argparse
import shlex
import subprocess
import sys
import time

# Each part's arguments for a small input and for a large one.
PARTS = {
    "interfaces": ("--patients 2000", "--patients 20000"),
    "load_fhir": ("--resources 100000", ""),
    "load_omop": ("--rows 200000", ""),
    "notes": ("--notes 20000", ""),
    "store": ("--visits 10000", ""),
    "dempster": ("--pairs 10000", ""),
    "network": ("--records 5000", ""),
    "analytics": ("", "--only pipeline*"),
    "server": ("notifications latency --patients 2000", ""),
    "scale": ("--only paper --share 0.1", ""),
}
SIZES = ("small", "large")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; all unless told")
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    failed = []
    for part in options.parts or PARTS:
        for size in options.size:
            command = ["-m", f"benchmarks.{part}", *PARTS[part][SIZES.index(size)].split()]
            print(f"\n$ python {shlex.join(command)}", flush=True)
            started = time.perf_counter()
            if subprocess.run([sys.executable, *command]).returncode:
                failed.append(f"{part} ({size})")
            print(f"It took {time.perf_counter() - started:.0f} s.", flush=True)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
