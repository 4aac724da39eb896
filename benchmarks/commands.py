"""Times the command line: its start-up, and a scan and a report of each file named.

python benchmarks/commands.py [FILE.csv ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3


def best_seconds(*arguments: str) -> float:
    """The shortest of a few runs of a command, with the private server's start and stop."""
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "pgdep", *arguments], check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    print(f"start-up: {best_seconds('--version'):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        for file in sys.argv[1:]:
            scan = best_seconds("scan", file)
            report = best_seconds("report", file, "-o", str(page))
            megabytes = page.stat().st_size / 1e6
            print(
                f"{Path(file).name}: scan {scan:.1f} s, report {report:.1f} s, {megabytes:.1f} MB"
            )


if __name__ == "__main__":
    main()
