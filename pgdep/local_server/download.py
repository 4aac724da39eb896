"""`download.py MAJOR PREFIX` installs conda-forge's PostgreSQL and pgvector in a folder."""

import asyncio
import os
import sys
from pathlib import Path

import rattler
import rattler.exceptions


async def _solved(*wanted: str) -> list[rattler.RepoDataRecord]:
    platform = rattler.VirtualPackage.detect()
    return await rattler.solve(["conda-forge"], wanted, virtual_packages=platform)


async def download(major: str, prefix: Path) -> None:
    try:
        packages = await _solved(f"postgresql {major}.*", "pgvector")
    except rattler.exceptions.SolverError:
        # It only makes counting faster, and is not built for every platform and version.
        packages = await _solved(f"postgresql {major}.*")
    await rattler.install(packages, prefix, cache_dir=prefix / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(download(sys.argv[1], Path(sys.argv[2])))
    # py-rattler's threads can crash an interpreter that shuts down in the ordinary way.
    os._exit(0)
