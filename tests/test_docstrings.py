"""The docstrings' examples run, each in an empty directory, after `import diarlib`."""

import doctest
import importlib
import pkgutil

import pytest

import diarlib

DOCTESTS = [
    test
    for module in pkgutil.walk_packages(diarlib.__path__, "diarlib.")
    if "__" not in module.name
    for test in doctest.DocTestFinder().find(importlib.import_module(module.name))
    if test.examples
]


@pytest.mark.parametrize("test", DOCTESTS, ids=lambda test: test.name)
def test_docstring_example_matches_output(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test.globs = {"diarlib": diarlib}
    assert doctest.DocTestRunner().run(test).failed == 0


def test_public_functions_have_examples():
    functions = {name for name in diarlib.__all__ if name.islower() and "__" not in name}
    assert functions <= {test.name.split(".")[-1] for test in DOCTESTS}
