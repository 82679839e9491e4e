import contextlib
import decimal
import importlib
import os
import pickle
import signal
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster, wait
from helpers import composed, events, ids_of
from key_pairs import matches

import cleave
from cleave.dask._frames import encode, same_dtypes
from cleave.dask._keys import Keys

BY_USER = cleave.Hash("user", 7, like="spark")
EVENTS = events(6000).to_pandas().set_index(pd.Index(np.arange(6000) * 3, name="at"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path_factory.mktemp("dask"))}
    with (
        dask.config.set({"dataframe.convert-string": False}),
        LocalCluster(n_workers=3, threads_per_worker=2, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def partitions_of(frame):
    return dask.compute(*frame.to_delayed())


def of_partitions(partitions, meta):
    return dd.from_delayed([dask.delayed(p) for p in partitions], meta=meta, verify_meta=False)


def assert_shuffled(shuffled, whole, scheme, ordered=True):
    ids = cleave.route(pa.Table.from_pandas(whole.reset_index()[scheme.columns or ["row"]]), scheme)
    partitions = partitions_of(shuffled)
    assert len(partitions) == shuffled.npartitions == ids.partitions
    for i, got in enumerate(partitions):
        pd.testing.assert_frame_equal(got if ordered else got.sort_index(), whole[pa.array(ids).to_numpy() == i])


@pytest.mark.parametrize(
    "scheme",
    [
        BY_USER,
        cleave.Hash(["city", "at"], 40),
        cleave.Hash("city", 2, like="kafka"),
        cleave.Hash("user", 1),
        cleave.RoundRobin(11),
        cleave.Range("row", boundaries=pa.table({"cut": [10, 10, 5000, 9000]})),
    ],
    ids=repr,
)
@pytest.mark.parametrize("method", ["p2p", "tasks"])
def test_partition_i_has_the_rows_of_i(client, scheme, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_shuffled(cleave.dask.shuffle(dd.from_pandas(EVENTS, 5), scheme), EVENTS, scheme, method == "p2p")


@pytest.mark.parametrize("method", ["p2p", "tasks"])
def test_a_round_robin_term_counts_rows_across_the_frame(client, method):
    in_turn = cleave.RoundRobin(7)
    want = ids_of(EVENTS, BY_USER) * 7 + ids_of(EVENTS, in_turn)
    with dask.config.set({"dataframe.shuffle.method": method}):
        partitions = partitions_of(cleave.dask.shuffle(dd.from_pandas(EVENTS, 5), composed(BY_USER, in_turn)))
    assert [sorted(got["row"]) for got in partitions] == [np.flatnonzero(want == i).tolist() for i in range(49)]


@contextlib.contextmanager
def on_workers(client, module, **values):
    """Sets names in a module of cleave.dask for a while."""

    def swap(new):
        names = vars(importlib.import_module(f"cleave.dask.{module}"))
        old = {name: names[name] for name in new}
        names.update(new)
        return old

    usual, *_ = client.run(swap, values).values()
    try:
        yield
    finally:
        client.run(swap, usual, on_error="ignore")  # a test may have killed one


class EveryOther:
    """Stands for the part of its memory limit that a worker may fill, so that every other piece fits."""

    fits = False

    def __rmul__(self, limit):
        self.fits = not self.fits
        return limit * self.fits


@pytest.mark.parametrize("plenty", [1, 0, EveryOther()], ids=["memory", "file", "both"])
@pytest.mark.parametrize("limits", [{}, {"_FEW_SLICES": 0, "_MERGED_BYTES": 30_000}], ids=["apart", "merged"])
def test_pieces_wherever_they_are_kept(client, monkeypatch, plenty, limits):
    # The scheduler runs in this process. Dealing the outputs out gives each worker several spans.
    monkeypatch.setattr("cleave.dask._p2p.Spec.pick_worker", lambda _, i, workers: workers[i % len(workers)])
    frame, other = dd.from_pandas(EVENTS, 9), EVENTS.assign(row=-EVENTS["row"])
    with on_workers(client, "_p2p", _PLENTY=plenty), on_workers(client, "_pieces", **limits):
        assert_shuffled(cleave.dask.shuffle(frame, BY_USER), EVENTS, BY_USER)
        got = cleave.dask.merge(frame, dd.from_pandas(other, 4), on="user").compute()
    pd.testing.assert_frame_equal(
        *(f.sort_values("row_x", ignore_index=True) for f in (got, EVENTS.merge(other, on="user")))
    )


def test_it_needs_no_cluster():
    with dask.config.set(
        {"scheduler": "threads", "dataframe.shuffle.method": "disk", "dataframe.convert-string": False}
    ):
        assert_shuffled(cleave.dask.shuffle(dd.from_pandas(EVENTS, 5), BY_USER), EVENTS, BY_USER, ordered=False)


def test_a_range_is_sampled_across_workers(client):
    whole = events(200_000).to_pandas().sort_values("user", ignore_index=True)
    frame = of_partitions(
        [whole[:150_000], whole[:0], *(whole[i : i + 2500] for i in range(150_000, 200_000, 2500))], whole[:0]
    )
    unsampled = cleave.Range(cleave.SortKey("user", descending=True), 8)
    partitions = partitions_of(cleave.dask.shuffle(frame, unsampled))
    assert len(partitions) == 8
    assert max(map(len, partitions)) < 1.15 * len(whole) / 8
    pd.testing.assert_frame_equal(pd.concat(reversed(partitions)), whole)


@pytest.mark.parametrize("rows", [0, 6000])
def test_a_small_frame_is_cut_as_if_it_were_in_one_place(client, rows):
    frame = dd.from_pandas(EVENTS[:rows], 5).astype({"city": "category"})
    sampled = cleave.dask.sample(frame, cleave.Range(["city", "at"], 4))
    whole = EVENTS.reset_index()
    want = cleave.Range.from_sample(whole[:rows], ["city", "at"], 4)
    assert (sampled.partitions, ids_of(whole, sampled).tolist()) == (4, ids_of(whole, want).tolist())


def test_every_dtype_comes_back_as_it_was(client):
    n = np.arange(60)
    whole = pd.DataFrame(
        {
            "user": n,
            "float": np.where(n % 4, n / 3, np.nan).astype("float32"),
            "bool": n % 3 == 0,
            "complex": n * 1j,
            "masked": pd.Series(n, dtype="Int16").where(n % 5 > 0),
            "python strings": pd.Series(n.astype(str), dtype="string[python]").where(n >= 20),
            "naive": pd.Series(n, dtype="datetime64[s]").where(n % 7 > 0),
            "zoned": pd.date_range("2020", periods=60, tz="Europe/Oslo"),
            "period": pd.period_range("2020", periods=60, freq="M"),
            "interval": pd.interval_range(0, 60),
            "labels": pd.Categorical(["b", None, "a"] * 20, ["unused", "b", "a"]),
            "bins": pd.cut(n, 4),
            "sparse": pd.arrays.SparseArray(n % 2),
            "arrow": pd.array([[i] * (i % 3) for i in n], pd.ArrowDtype(pa.list_(pa.int8()))),
            "objects": [None, {"a": 1}, (1, 2), decimal.Decimal("1.50"), 2**70, "text"] * 10,
            "object strings": pd.Series(n.astype(str), dtype=object),
            7: n.astype("uint8"),
        }
    ).set_index(pd.MultiIndex.from_arrays([n // 2, n.astype(str)], names=["half", None]))
    shuffled = cleave.dask.shuffle(of_partitions([whole[:20], whole[20:45], whole[45:]], whole[:0]), BY_USER)
    assert_shuffled(shuffled, whole, BY_USER)

    def overwrite(partition):
        partition.iloc[0, :3] = [0, 0, False]
        return len(partition)

    assert shuffled.map_partitions(overwrite, meta=(None, int)).compute().sum() == 60


def test_a_partition_that_has_travelled_is_decoded_with_the_others():
    """Otherwise an output pays for a pandas frame from each input, and not for one in all."""
    here = EVENTS.reset_index().assign(
        town=EVENTS["city"].array,
        masked=pd.array(range(6000), "Int32"),
        when=pd.date_range("2020", periods=6000, tz="UTC"),
        label=pd.Categorical(EVENTS["city"]),
        level=pd.Categorical(np.arange(6000) % 3),
        bins=pd.cut(np.arange(6000), 3),
    )
    for protocol in [4, 5]:
        assert same_dtypes(encode(pickle.loads(pickle.dumps(here, protocol)))[1], encode(here)[1])


def test_categories_in_another_order_keep_their_values(client):
    pieces = [pd.DataFrame({"user": range(30), "n": pd.Categorical([1, 2, 2] * 10, c)}) for c in [[1, 2], [2, 1]]]
    got = cleave.dask.shuffle(of_partitions(pieces, pieces[0][:0]), cleave.RoundRobin(1)).compute()
    assert got["n"].tolist() == [1, 2, 2] * 20


def test_keys_have_the_frames_type_whatever_a_partition_has(client):
    whole = pd.DataFrame({"user": np.arange(50)})
    with_null = pd.DataFrame({"user": [*range(50), None]})
    partitions = partitions_of(cleave.dask.shuffle(of_partitions([whole, with_null], whole[:0]), BY_USER))
    for i, got in enumerate(partitions):
        assert got["user"].dropna().tolist() == 2 * whole["user"][ids_of(whole, BY_USER) == i].tolist()
    with pytest.raises(cleave.UnsupportedTypeError, match="'user' must be int64"):
        cleave.dask.shuffle(of_partitions([whole, whole + 0.5], whole[:0]), BY_USER).compute()


def test_categories_that_differ_between_partitions(client):
    scheme = cleave.Hash("city", 3)
    frame = dd.from_pandas(EVENTS, 5).astype({"city": "category"})
    assert_shuffled(cleave.dask.shuffle(frame, scheme).astype({"city": "str"}), EVENTS, scheme)


@pytest.mark.parametrize("other", [pd.Series([1, 2, 3, None]), pd.Series([3, 2, 1], dtype="int32"), pd.Series([None])])
def test_categorical_keys_have_the_type_of_the_frames_categories(other):
    plain = pd.DataFrame({"user": [1, 2, 3]})
    keys = Keys.of(BY_USER, plain.astype("category")[:0])
    want = dict(zip([1, 2, 3], ids_of(plain, BY_USER), strict=True)) | {-1: 42 % 7}  # Spark's hash of null is its seed
    got = ids_of(keys.table(other.astype("category").to_frame("user")), BY_USER)
    assert got.tolist() == [want[key] for key in other.fillna(-1)]


def test_unknown_categories_must_be_strings(client):
    frame = dd.from_pandas(EVENTS, 5).astype({"user": "category"})
    with pytest.raises(cleave.UnsupportedTypeError, match="call categorize"):
        cleave.dask.shuffle(frame, BY_USER).compute()
    known = frame.categorize(["user"])
    assert_shuffled(cleave.dask.shuffle(known, BY_USER).astype({"user": EVENTS["user"].dtype}), EVENTS, BY_USER)
    assert cleave.dask.sample(known, cleave.Range("user", 4)).partitions == 4


def test_the_optimiser_keeps_rows_in_their_partitions(client):
    frame = dd.from_pandas(EVENTS, 5)
    for scheme in [BY_USER, cleave.RoundRobin(7)]:
        shuffled, want = cleave.dask.shuffle(frame, scheme), EVENTS[ids_of(EVENTS, scheme) == 3]
        assert shuffled["row"].partitions[3].compute().equals(want["row"])
        assert shuffled.index.partitions[3].compute().equals(want.index)
        assert shuffled[shuffled["row"] > 999].partitions[3].compute().equals(want[want["row"] > 999])
    [read] = [e for e in cleave.dask.shuffle(frame, BY_USER)[["row"]].simplify().walk() if not e.dependencies()]
    assert read.columns == ["row", "user"]


def test_a_later_join_by_dask_loses_no_rows(client):
    left = cleave.dask.shuffle(dd.from_pandas(EVENTS, 5), BY_USER)
    joined = left.merge(dd.from_pandas(EVENTS, 7).shuffle("user"), on="user", broadcast=False)
    assert len(joined.compute()) == len(EVENTS.merge(EVENTS, on="user"))


def test_two_frames_join_partition_by_partition(client):
    left, right = (dd.from_pandas(EVENTS, n) for n in [5, 3])
    rows = len(EVENTS.merge(EVENTS, on="user"))
    assert len(cleave.dask.merge(left, right, on="user", scheme=BY_USER).compute()) == rows
    left, right = cleave.dask.shuffle(left, BY_USER), cleave.dask.shuffle(right, BY_USER)
    assert len(left.map_partitions(pd.merge, right, on="user", align_dataframes=False).compute()) == rows


def test_mistakes_are_raised_before_any_work():
    frame = dd.from_pandas(EVENTS.assign(day=pd.Timestamp("2020")), 2)
    for error, scheme in [
        (cleave.SchemeError, cleave.Hash("usr", 4)),
        (cleave.SchemeError, cleave.Range("usr", 4)),
        (cleave.SchemeError, cleave.Time("day", "month")),
        (cleave.LimitError, cleave.Hash("user", 2**30)),
    ]:
        with pytest.raises(error):
            cleave.dask.shuffle(frame, scheme)


def test_a_thousand_partitions_into_a_thousand(client):
    def rows(i):
        return pd.DataFrame({"user": np.arange(100 * i, 100 * (i + 1))})

    scheme = cleave.Hash("user", 1000)
    shuffled = cleave.dask.shuffle(dd.from_map(rows, range(1000)), scheme)
    graph = shuffled.optimize().__dask_graph__()
    assert len(graph) <= 3001
    assert sum(len(task.dependencies) for task in graph.values()) <= 3000
    whole = pd.DataFrame({"user": np.arange(100_000)})
    assert np.array_equal(shuffled["user"].compute(), np.argsort(ids_of(whole, scheme), kind="stable"))


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def kill(client, pid):
    assert pid in [nanny.pid for nanny in client.cluster.workers.values()]
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("phase", ["transfer", "unpack"])
def test_a_worker_killed_mid_shuffle_loses_and_repeats_no_row(client, tmp_path, phase):
    gate = tmp_path / "gate"

    def hold(number):
        """Keeps the shuffle from finishing until the worker is dead."""
        while number == 6 and not gate.exists():
            time.sleep(0.05)

    def hold_input(partition, partition_info=None):
        hold(partition_info and partition_info["number"])
        return partition

    def hold_output():
        """Holds within the shuffle: a task after it would let the shuffle end, and clear its files."""
        run = importlib.import_module("cleave.dask._p2p").Run
        unpack = run._get_output_partition

        def held(self, number, *args, **kwargs):
            hold(number)
            return unpack(self, number, *args, **kwargs)

        run._get_output_partition = held

    def victim():
        def spilled(dask_worker):
            return any(Path(dask_worker.local_directory).glob("shuffle-*/*")) and os.getpid()

        def progress(dask_scheduler):
            return [t.state for t in dask_scheduler.tasks.values() if str(t.key).startswith("shuffle-barrier")]

        in_phase = client.run_on_scheduler(progress) == ["waiting" if phase == "transfer" else "memory"]
        holding = {worker for worker, keys in client.processing().items() if keys}
        return in_phase and next(
            (pid for worker, pid in client.run(spilled).items() if pid and worker in holding), None
        )

    client.wait_for_workers(3)
    eventually(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    frame = dd.from_pandas(EVENTS, 12)
    if phase == "transfer":
        frame = frame.map_partitions(hold_input, meta=frame._meta)
    else:
        client.run(hold_output)
    with on_workers(client, "_p2p", _PLENTY=0):
        shuffled = cleave.dask.shuffle(frame, BY_USER).persist()
        kill(client, eventually(victim))
        gate.touch()
        wait(shuffled, timeout=90)
    assert_shuffled(shuffled, EVENTS, BY_USER)


@pytest.mark.parametrize("phase", ["transfer", "done"])
def test_a_worker_killed_in_a_spread_join_whose_inputs_come_back_in_another_order(client, tmp_path, phase):
    """Once the join is done, the outputs that survive are kept, and only the lost ones come from the new inputs."""
    left = pd.DataFrame({"k": np.where(np.arange(24_000) % 3, np.arange(24_000) % 997, -1), "l": range(24_000)})
    right = pd.DataFrame({"k": np.arange(1200) % 600 - 1, "r": range(1200)})
    gate = tmp_path / "gate"

    def in_any_order(i):
        (tmp_path / f"{i}-{time.time_ns()}").touch()
        while phase == "transfer" and i == 11 and not gate.exists():
            time.sleep(0.05)
        return left[2000 * i : 2000 * (i + 1)].sample(frac=1)

    def has_pieces(dask_worker):
        return any(len(run.received) > 12 for run in dask_worker.plugins["shuffle"].shuffle_runs._runs) and os.getpid()

    client.wait_for_workers(3)
    frames = dd.from_map(in_any_order, range(12), meta=left[:0]), dd.from_pandas(right, 3)
    joined = cleave.dask.merge(*frames, "left", "k").persist()
    if phase == "transfer":
        kill(client, eventually(lambda: max(client.run(has_pieces).values())))
    else:
        wait(joined, timeout=90)
        [holder] = next(iter(client.who_has(client.futures_of(joined)).values()))
        kill(client, client.run(os.getpid)[holder])
    gate.touch()
    partitions = partitions_of(joined)
    assert matches(pd.concat(partitions)) == matches(left.merge(right, "left", "k"))
    assert sum((partition["k"] == -1).any() for partition in partitions) == 12
    assert len(list(tmp_path.glob("*-*"))) > 12
