"""Runs the docstring examples of every name in the API reference, docs/api.md."""

import ast
import doctest
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from lcpde.samples import SAMPLES

API_REFERENCE_PATH = Path(__file__).parents[1] / "docs" / "api.md"
DOCUMENTED_NAMES = re.findall(r"^::: (\S+)", API_REFERENCE_PATH.read_text("utf-8"), re.M)


def get_docstring(name):
    """Return the docstring of `name`. That of a module constant exists only in the source."""
    value = resolve_name(name)
    if callable(value) or isinstance(value, property):
        return inspect.getdoc(value) or ""
    module_name, _, constant_name = name.rpartition(".")
    statements = ast.parse(inspect.getsource(resolve_name(module_name))).body
    sources = [ast.unparse(statement) for statement in statements]
    [index] = [i for i, source in enumerate(sources) if re.match(rf"{constant_name}\b", source)]
    return ast.get_docstring(ast.Module(statements[index + 1 :], [])) or ""


@pytest.mark.slow
@pytest.mark.parametrize("name", DOCUMENTED_NAMES)
def test_docstring_example_exists_and_passes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(get_docstring(name), {}, name, None, 0)
    assert test.examples, f"the docstring of {name} has no example"
    report = []
    results = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not results.failed, "".join(report)


def test_samples_docstring_lists_every_sample():
    docstring = get_docstring("lcpde.samples.SAMPLES")
    assert all(f"| `{sample.name}` |" in docstring for sample in SAMPLES)
