"""The examples in the pages about Python, Dask and C."""

import subprocess
import sys
import textwrap

import dask
import duckdb
import pytest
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


def test_the_stream_examples_run_in_order():
    names = {}
    for heading in ["Streams", "Collectors"]:
        exec(snippets("python-shuffle.md", "python")[heading], names)
    assert names["sizes"] == names["collected"]
    assert sum(names["sizes"]) == 1_000_000


JOIN = snippets("python-shuffle.md", "python")["A join in three processes"]
BY_PANDAS = """
def make_files(rank):
    import pandas
    orders = pandas.DataFrame({"user_id": range(210_000), "items": [[7]] * 210_000})
    orders[rank * 70_000 : (rank + 1) * 70_000].to_parquet(f"orders-{rank}.parquet")
    users = pandas.DataFrame({"name": "Ada"}, pandas.RangeIndex(210_000, name="id"))
    users[rank * 70_000 : (rank + 1) * 70_000].to_parquet(f"users-{rank}.parquet", index=True)
"""


def run_join(folder, additions):
    (folder / "join.py").write_text(JOIN.replace("if __name__", f"{additions}\nif __name__"))
    return subprocess.run(
        [sys.executable, "join.py"], cwd=folder, capture_output=True, text=True, timeout=50, check=False
    )


def test_the_join_ends_when_one_process_fails(tmp_path):
    ran = run_join(tmp_path, "make_files = lambda rank, make=make_files: rank == 1 or make(rank)")
    assert (ran.returncode, "orders-1.parquet" in ran.stderr) == (1, True), ran.stderr


@pytest.mark.parametrize("files", ["", BY_PANDAS], ids=["its-own", "by-pandas"])
def test_the_join_in_three_processes_equals_duckdbs(tmp_path, monkeypatch, files):
    monkeypatch.chdir(tmp_path)
    ran = run_join(tmp_path, files)
    assert ran.returncode == 0, ran.stderr
    want = duckdb.sql("from 'orders-*.parquet' join 'users-*.parquet' on user_id = id order by all").to_arrow_table()
    assert len(want) > 200_000
    assert duckdb.sql("from 'joined-*.parquet' order by all").to_arrow_table().equals(want)


@pytest.mark.parametrize(("page", "program"), [("c.md", "example.c"), ("c-shuffle.md", "shuffle.c")])
def test_the_c_examples_are_from_the_programs_that_c_test_runs(page, program):
    source = (ROOT / "cmd/libcleave/example" / program).read_text()
    assert {textwrap.indent(code, "  ") in source for code in snippets(page, "c").values()} == {True}
