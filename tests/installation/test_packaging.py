"""Installs the package as a user would, and runs its main job far from the checkout."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pgdep.bundle import Bundle
from pgdep.local_server import binaries
from pgdep.local_server.server import server_account

pytestmark = pytest.mark.packaging

CHECKOUT = Bundle().root
WITHOUT_SYSTEM_POSTGRESQL = """
from pgdep.cli import main
from pgdep.local_server import binaries
binaries._system_folders = list
main()
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, umask=0o022, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments)


def python_for_any_user():
    """Root's own Python is often under its home, where no other account can run it."""
    for python in (sys.executable, "/usr/bin/python3"):
        try:
            run(python, "-c", "import tomllib", cwd="/", **server_account())
        except (OSError, AssertionError):
            continue
        return python
    pytest.skip("an ordinary user has no Python 3.11 here")


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, folder):
    """The bin folder of a new virtual environment that has pgdep and no optional package."""
    venv = folder / request.param
    run(python_for_any_user(), "-m", "venv", "--without-pip", venv)
    if request.param == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
        [package] = folder.glob("pgdep-*.whl")
    elif (CHECKOUT / ".git").exists():
        package = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("the checkout is not a git repository")
    pip("--python", venv / "bin/python", "install", "--no-compile", package)
    return venv / "bin"


@pytest.fixture(scope="module", params=["root", "ordinary user"])
def account(request, folder):
    """The `subprocess` arguments that run a program as that user, in a home of its own."""
    if request.param == "root" and os.geteuid() != 0:
        pytest.skip("the tests do not run as root")
    identity = {} if request.param == "root" else server_account()
    home = Path(tempfile.mkdtemp(dir=folder))
    rows = "".join(f"r{i % 4},{'yes' if i % 4 < 2 else 'no'}\n" for i in range(200))
    (home / "orders.csv").write_text("region,churn\n" + rows)
    if identity:
        for path in (home, home / "orders.csv"):
            shutil.chown(path, identity["user"], identity["group"])
    unwanted = ("PG", "PYTHON", "XDG_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    return {"cwd": home, "env": env | {"HOME": str(home)}, **identity}


@pytest.mark.parametrize("postgresql", ["system", "downloaded"])
def test_the_installed_command_scans_a_file(programs, account, postgresql):
    command = [programs / "pgdep"]
    if postgresql == "downloaded":
        command = [programs / "python", "-c", WITHOUT_SYSTEM_POSTGRESQL]
    elif not binaries._system_folders():
        pytest.skip("the system has no PostgreSQL")
    output = run(*command, "scan", "orders.csv", "--format", "csv", **account)
    taus = {row["x"]: float(row["tau"]) for row in csv.DictReader(output.splitlines())}
    assert taus == pytest.approx({"region": 1, "churn": 1 / 3})


def test_the_installed_command_runs_the_demo(programs, account):
    assert "churn" in run(programs / "pgdep", "demo", stdin=subprocess.DEVNULL, **account)
