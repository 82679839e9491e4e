"""The examples in docs/python.md, docs/dask.md and docs/c.md."""

import textwrap

import dask
from helpers import ROOT, snippets

RUN_ELSEWHERE = {"On a GPU", "Spark"}  # by test_cudf.py and test_spark.py


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for heading, code in snippets("python.md", "python").items():
        if heading not in RUN_ELSEWHERE:
            exec(code, names)
    assert (len(names["parts"]), names["parts"].offsets[-1]) == (256, 3)


def test_the_dask_examples_run_in_order():
    names = {}
    with dask.config.set(scheduler="sync"):
        for code in snippets("dask.md", "python").values():
            exec(code, names)
        assert names["by_day"].partitions == 3
        assert sorted(names["shuffled"].compute()["day"]) == [7, 8, 9]
        assert sorted(names["joined"].compute()["name"]) == ["Ada", "Bo", "Bo"]


def test_the_c_example_is_from_the_program_that_c_test_runs():
    [code] = snippets("c.md", "c").values()
    assert textwrap.indent(code, "  ") in (ROOT / "cmd/libcleave/example/example.c").read_text()
