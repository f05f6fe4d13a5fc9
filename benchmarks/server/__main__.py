"""The server's benchmarks: `python -m benchmarks.server [notifications] [crashes] [latency]`."""

import argparse

from benchmarks.server import crashes, latency, notifications
from benchmarks.server.hospitals import ENGINES

# Each has `add_arguments(parser)` and `run(options)`.
PARTS = {"notifications": notifications, "crashes": crashes, "latency": latency}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; all unless told")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    for part in PARTS.values():
        part.add_arguments(parser)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {', '.join(unknown)}")
    for name in options.parts or PARTS:
        PARTS[name].run(options)


if __name__ == "__main__":
    main()
