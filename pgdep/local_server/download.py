"""`download.py MAJOR PREFIX` installs conda-forge's PostgreSQL in a folder."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def download(major: str, prefix: Path) -> None:
    packages = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=prefix / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(download(sys.argv[1], Path(sys.argv[2])))
    # py-rattler's threads can crash an interpreter that shuts down in the ordinary way.
    os._exit(0)
