"""What the import says of a Dask whose internals have been altered."""

import ast
import importlib
import re
import subprocess
import sys

import dask
import pytest
from distributed.shuffle import _core, _shuffle, _worker_plugin
from helpers import ROOT

import cleave.dask
from cleave.dask import _internals

PUBLIC = ("dask.base", "dask.delayed")


def refusal():
    with pytest.raises(ImportError) as raised:
        importlib.reload(cleave.dask)
    return str(raised.value)


def test_the_releases_that_it_names_are_those_that_are_tested():
    assert sorted(re.findall(r"dask-core==(\S+)", (ROOT / "mk/tools.mk").read_text())) == sorted(_internals.TESTED)
    assert dask.__version__ in _internals.TESTED


def test_every_name_that_is_imported_is_checked():
    imported = {
        f"{node.module}:{alias.name}"
        for path in (ROOT / "python/cleave/dask").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("dask", "distributed"))
        for alias in node.names
        if node.module not in PUBLIC
    }
    assert len(imported) > 20
    assert imported <= {use.partition("(")[0] for use in _internals.OF_DASK | _internals.OF_DISTRIBUTED}


def test_all_that_is_missing_is_named_with_the_releases(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask._collections", None)
    monkeypatch.delattr(_core, "p2p_barrier")
    monkeypatch.delattr(_core.ShuffleRun, "_shard_partition")
    monkeypatch.setattr(dask, "__version__", "2031.1.0")
    first, *differences, last = refusal().splitlines()
    assert "Dask 2031.1.0 differ" in first
    assert [line.partition(" is missing")[0].strip() for line in differences] == [
        "dask._collections.new_collection",
        "distributed.shuffle._core.ShuffleRun._shard_partition",
        "distributed.shuffle._core.p2p_barrier",
    ]
    assert "tested with Dask 2026.7.1 and 2026.8.0" in last


@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (_shuffle, "shuffle_unpack", lambda id, barrier_run_id, output_partition: 0, "shuffle_unpack takes (id, bar"),  # noqa: A006
        (_shuffle, "shuffle_transfer", lambda a, b, c, more: 0, "shuffle_transfer takes (a, b, c, more)"),
        (_core.ShuffleRun, "__init__", lambda self, spec: None, "ShuffleRun takes (spec)"),
        (_core.ShuffleRun, "weigh", _core.ShuffleRun.read, "ShuffleRun.weigh is new, and must be overridden"),
        (_worker_plugin, "ShuffleWorkerPlugin", type("Plugin", (), {}), "ShuffleWorkerPlugin._executor is missing"),
        (_internals, "IDS", "_an_earlier_name", "does not take the column '_an_earlier_name' for partition numbers"),
    ],
    ids=["moved", "required", "constructor", "abstract", "attribute", "ids"],
)
def test_internals_that_have_changed_are_named(monkeypatch, owner, name, value, message):
    monkeypatch.setattr(owner, name, value, raising=False)
    assert message in refusal()


def test_a_later_release_that_still_fits_is_taken(monkeypatch):
    monkeypatch.setattr(dask, "__version__", "2031.1.0")
    monkeypatch.setattr(_shuffle, "shuffle_transfer", lambda renamed, token, input_partition, optional=None: 0)
    monkeypatch.setattr(_core.ShuffleRun, "weigh", lambda self: 0, raising=False)
    assert importlib.reload(cleave.dask).merge


def test_it_needs_no_distributed():
    program = """
import sys
sys.modules["distributed"] = None
import cleave.dask, dask.dataframe as dd
frame = dd.from_dict({"k": range(9)}, npartitions=3)
print(len(cleave.dask.merge(frame, frame).compute()))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "9\n"
