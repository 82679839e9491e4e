"""Frames, and the collector that takes them."""

import io
import os
import pickle
import random
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from device import DeviceBytes, DeviceTable, needs_a_device
from helpers import events, ids_of

import cleave

TABLES, BY_USER = [events(8000, seed) for seed in range(3)], cleave.Hash("user", 7)
WHOLE = pa.concat_tables(TABLES)
IDS = ids_of(WHOLE, BY_USER)


def stage(rank, scheme=BY_USER, schema=WHOLE.schema, **options):
    return cleave.Stage(scheme, schema, **{"rank": rank, "ranks": 3, "target": 2**13} | options)


def frames_for(rank, senders=range(3)):
    return [frame for i in senders for frame in stage(i).frames(TABLES[i]) if frame.owner == rank]


def assert_collected(collector, rank):
    assert collector.wait(20) == list(range(rank, 7, 3))
    for label in collector.labels():
        for parts in [[collector.read(label)], collector.batches(label)]:
            found = pa.concat_tables(map(pa.table, parts)).rename_columns(WHOLE.column_names)
            assert found.equals(WHOLE.filter(label == IDS))


def test_frames_come_pickled_in_any_order_on_several_threads(tmp_path):
    frames = frames_for(1) * 2 + frames_for(1, [2])[:3]  # each twice, and the start of another attempt
    random.Random(0).shuffle(frames)
    with stage(1).collector(budget=2**16, temp_dir=tmp_path) as collector, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda frame: collector.add(pickle.loads(pickle.dumps(frame, 5))), frames))
        assert_collected(collector, 1)
        assert collector.stats()["spilled"] > 0 < collector.stats()["repeats"]
        kept = collector.read(4)
    assert pa.table(kept).equals(WHOLE.filter(IDS == 4))
    with pytest.raises(ValueError, match="closed"):
        collector.read(4)


def test_pieces_and_ends_come_as_objects():
    collector = stage(2).collector()
    for rank, table in enumerate(TABLES):
        for piece in (stream := stage(rank).stream(table)):
            if piece.owner == 2:
                collector.add(pickle.loads(pickle.dumps(piece)))
        end = pickle.loads(pickle.dumps(stream.ends()[2]))
        assert end.owner == 2
        collector.add(cleave.Frame(end.header, end.body))
    assert_collected(collector, 2)


@pytest.mark.parametrize("wrap", [lambda s, _: s, socket.socket.makefile], ids=["socket", "file"])
def test_a_wait_ends_while_the_connections_are_still_open(wrap):
    collector, pairs = stage(0).collector(), [socket.socketpair() for _ in TABLES]
    with ThreadPoolExecutor(3) as pool:
        received = [pool.submit(collector.receive, wrap(ours, "rb")) for ours, _ in pairs]
        try:
            for rank, (_, theirs) in enumerate(pairs):
                stats = stage(rank).send(TABLES[rank], [wrap(theirs, "wb"), io.BytesIO(), io.BytesIO()])
                assert stats["rows"] == 8000
            assert_collected(collector, 0)
        finally:
            for _, theirs in pairs:
                theirs.shutdown(socket.SHUT_WR)
    assert [each.result() for each in received] == [None] * 3


def test_a_cut_or_damaged_frame_is_an_error_and_may_come_again():
    file = io.BytesIO()
    for frame in frames_for(0):
        frame.write_to(file)
    sent, collector = file.getvalue(), stage(0).collector()
    for damaged in [sent[:1000] + b"?" + sent[1001:], sent[:-150]]:
        with pytest.raises(cleave.FrameError):
            collector.receive(io.BytesIO(damaged))
    with pytest.raises(cleave.FrameError, match="rank 1"):
        collector.add(frames_for(1)[0])
    with pytest.raises(TimeoutError, match="sender 2"):
        collector.wait(0.01)
    for act in [collector.labels, lambda: collector.read(0), lambda: next(collector.batches(0))]:
        with pytest.raises(cleave.ShuffleError, match="incomplete"):
            act()
    collector.receive(io.BytesIO(sent))
    assert_collected(collector, 0)
    with pytest.raises(ValueError, match="belongs to rank 1"):
        collector.read(1)


def test_a_files_own_exception_is_raised():
    class Broken(io.RawIOBase):
        def readinto(self, view):
            views.append(view)
            raise ConnectionResetError

    views = []
    with pytest.raises(ConnectionResetError):
        stage(0).collector().receive(Broken())
    with pytest.raises(ValueError, match="released"):
        views[0][0]
    with pytest.raises(TypeError, match="StringIO"):
        stage(0).collector().receive(io.StringIO())


def test_a_sender_that_does_not_fit_stops_the_collector():
    collector = stage(0).collector()
    with pytest.raises(cleave.ShuffleError, match="fingerprint"):
        collector.add(next(stage(1, cleave.Hash("user", 7, seed=1)).frames(WHOLE)))
    with pytest.raises(cleave.ShuffleError, match="sender 1"):
        collector.wait()


def test_a_wait_is_ended_by_ctrl_c_and_by_close():
    collector = stage(0).collector()
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        collector.wait(20)
    threading.Timer(0.05, collector.close).start()
    with pytest.raises(ValueError, match="closed"):
        collector.wait(20)


def test_stages_meet_only_if_equal_keys_reach_one_rank():
    spark, narrow = cleave.Hash("user", 7, like="spark"), pa.schema({"user": pa.int32()})
    assert stage(0).meets(stage(0, schema=narrow))
    assert not stage(0, spark).meets(stage(0, spark, narrow))
    assert not stage(0).meets(stage(0, ranks=2))
    assert stage(0).fingerprint == cleave.route(WHOLE, BY_USER).fingerprint
    spread, _ = cleave.Sample.of(pa.table({"user": [7] * 100}), BY_USER).to_spread()
    assert stage(0, spread).meets(stage(0, spread.counterpart("left")))
    assert not stage(0, spread).meets(stage(0, spread))


FRAME = pd.DataFrame({"user": range(6), "kind": pd.Categorical([*"abcabc"])})


@pytest.mark.parametrize(
    ("schema", "tables", "read"),
    [
        (FRAME, [FRAME[:3], FRAME[3:]], lambda part: pa.table(part).to_pandas().equals(FRAME)),
        (
            named := FRAME.rename_axis("line"),
            [named[:3], named[3:]],
            lambda part: pa.table(part).to_pandas().index.name,
        ),
        (
            (polars := pl.DataFrame(FRAME)).schema,
            [polars[:3], polars[3:]],
            lambda part: pl.DataFrame(part).equals(polars),
        ),
        (duckdb.sql("select 1 as user"), [duckdb.sql("select 1 as user"), []], lambda part: len(part) == 1),
        (WHOLE.to_reader(), [[], []], lambda part: pa.table(part).equals(WHOLE[:0])),
    ],
    ids=["pandas", "index", "polars", "duckdb", "empty"],
)
def test_a_schema_comes_from_any_library(schema, tables, read):
    stages = [cleave.Stage(cleave.Hash("user", 1), schema, rank=i, ranks=1, senders=2) for i in range(2)]
    collector = stages[0].collector()
    for sender, table in zip(stages, tables, strict=True):
        for frame in sender.frames(table):
            collector.add(frame)
    assert read(collector.read(0))


@needs_a_device
@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize(
    "carry",
    [
        lambda frame: frame,
        lambda frame: frame.to_host().to_device(),
        lambda frame: pickle.loads(pickle.dumps(frame)),
        lambda frame: cleave.Frame(frame.header, DeviceBytes(frame.to_host().body) if frame.on_device else b""),
    ],
    ids=["as-it-is", "down-and-up", "pickled", "by-a-transport"],
)
def test_device_frames(on_device, carry):
    stages = [stage(rank, cleave.Hash(1, 7), DeviceTable(TABLES[0]), target=2**16) for rank in range(3)]
    collector = stages[1].collector(on_device=on_device, device_budget=2**17)
    for sender, table in zip(stages, TABLES, strict=True):
        for frame in sender.frames(DeviceTable(table)):
            if frame.owner == 1:
                collector.add(carry(frame))
    assert_collected(collector, 1)
    assert collector.read(1).on_device == next(collector.batches(1)).on_device == on_device
