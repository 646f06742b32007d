import pkgutil
from importlib import import_module

import pytest

import benchmarks

# The first runs everything, and the second needs a package of its own.
NAMES = {module.name for module in pkgutil.iter_modules(benchmarks.__path__)} - {"__main__", "forecasts"}


@pytest.mark.parametrize("name", sorted(NAMES))
def test_a_benchmark_needs_only_what_make_installs(name):
    assert import_module(f"benchmarks.{name}").__doc__
