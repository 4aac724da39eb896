import importlib.util

import pytest


@pytest.fixture(scope="session")
def reference(real_data):
    """The exact-arithmetic formulas that lie beside the public data sets."""
    spec = importlib.util.spec_from_file_location("exact", real_data.parent / "stats_reference.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
