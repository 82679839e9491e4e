"""The Go runtime as a guest in a Python process."""

import textwrap

import pytest
from processes import run_python

PRELUDE = """
import gc, multiprocessing, os, signal, sys, threading, time, warnings
import pyarrow as pa
import cleave

warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
table, scheme = pa.table({"k": range(100), "s": ["x"] * 100}), cleave.Hash("k", 4)

def in_child(work):
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        signal.alarm(20)
        work()
        sys.exit()  # with all of Python's clean-up
    assert os.waitpid(child, 0)[1] == 0
"""


def run(program):
    return run_python(PRELUDE + textwrap.dedent(program))


def test_import_needs_no_other_package_and_loads_nothing():
    program = """
        import pickle, sys, cleave
        pickle.loads(pickle.dumps([cleave.Hash("k", 4), cleave.Range("k", 4)]))
        print({"pyarrow", "numpy", "dask"} & set(sys.modules), "libcleave" in open("/proc/self/maps").read())
    """
    assert run_python(program) == "set() False"


def test_a_child_forked_before_first_use_works():
    assert run("in_child(lambda: print(len(cleave.route(table, scheme))))") == "100"


def test_a_child_forked_after_first_use_is_refused_and_can_drop_what_it_inherited():
    output = run("""
        parts = cleave.partition(table, scheme)
        # Enough to make Go collect garbage if they were released, which would wait for threads that are gone.
        kept = [pa.record_batch(parts) for _ in range(20_000)]
        reader = pa.RecordBatchReader.from_stream(parts)

        def work():
            for act in [lambda: cleave.route(table, scheme), lambda: pa.table(parts[0]), reader.read_all]:
                try:
                    act()
                except (cleave.ForkError, OSError) as error:
                    print(type(error).__name__, "spawn" in str(error))
            print(sum(kept[0]["k"].to_pylist()))
            kept.clear()

        in_child(work)
        print(len(reader.read_all()))
    """)
    assert output.splitlines() == ["ForkError True", "ForkError True", "OSError True", "4950", "100"]


def test_a_spawned_child_works():
    output = run("""
        cleave.route(table, scheme)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(cleave.Range.from_sample, (table, "k", 4)).partitions)
    """)
    assert output == "4"


@pytest.mark.parametrize("work", ["time.sleep(30)", "cleave.partition(table, scheme)[0].__arrow_c_array__()"])
def test_every_interrupt_arrives(work):
    output = run(f"""
        class Table:  # pyarrow is kept out of the loop
            def __arrow_c_stream__(self):
                return source.__arrow_c_stream__()

        source, table = cleave.partition(table, scheme), Table()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        caught = 0
        for i in range(100):
            deadline = time.monotonic() + 10
            try:
                threading.Timer(0.002 + i / 1e5, os.kill, [os.getpid(), signal.SIGINT]).start()
                while time.monotonic() < deadline:
                    {work}
            except KeyboardInterrupt:
                caught += time.monotonic() < deadline
        print(caught)
    """)
    assert output == "100"


def test_other_signals_are_still_pythons():
    output = run("""
        cleave.route(table, scheme)
        reading, writing = os.pipe()
        os.close(reading)
        try:
            os.write(writing, b"x")
        except BrokenPipeError:
            print("pipe")
        if (child := os.fork()) == 0:
            time.sleep(20)
        os.kill(child, signal.SIGTERM)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """)
    assert output.split() == ["pipe", "-15"]


def test_running_out_of_memory_is_an_exception():
    output = run("""
        import resource

        column = pa.repeat(1, 1 << 20)
        wide = pa.table({str(i): column for i in range(128)})
        cleave.partition(wide.select([0]), cleave.RoundRobin(4))
        mapped = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (300 << 20), -1))
        try:
            cleave.partition(wide, cleave.RoundRobin(4))
        except cleave.OutOfMemoryError:
            print(cleave.partition(wide.select(range(8)), cleave.RoundRobin(4)).offsets[-1])
    """)
    assert output == str(1 << 20)


def test_released_memory_goes_back_to_the_system():
    output = run("""
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20

        wide = pa.table({str(i): pa.repeat(1, 1 << 20) for i in range(32)})
        rows = pa.table(cleave.partition(wide, cleave.RoundRobin(4)))
        full, deadline = resident(), time.monotonic() + 30
        del rows
        while resident() > full - 200 and time.monotonic() < deadline:
            time.sleep(0.1)
        print(full - resident() >= 200)
    """)
    assert output == "True"


SLOW_SOURCES = {
    "sleeps": "reader(time.sleep(30) for _ in range(1))",
    "polls": "reader(batch for _ in itertools.count() if time.sleep(0.001))",
    "gives-no-rows": "reader(itertools.repeat(batch[:0]))",
    "gives-no-piece": "reader(batch for _ in itertools.count() if not time.sleep(0.001))",
    "iterable": "(time.sleep(30) for _ in range(1))",
    "duckdb": "duckdb.sql('from range(10e10::long) t(k) where k < 200000 or hash(k) = 7').to_arrow_reader()",
    "relation": "duckdb.sql('from range(10e10::long) t(k) where k < 200000 or hash(k) = 7')",
}


@pytest.mark.parametrize("source", SLOW_SOURCES)
def test_ctrl_c_stops_a_stream_and_the_process_can_end(source):
    output = run(f"""
        import duckdb, functools, itertools
        [batch], reader = table.to_batches(), functools.partial(pa.RecordBatchReader.from_batches, table.schema)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stream = cleave.stream({SLOW_SOURCES[source]}, scheme)
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        started = time.monotonic()
        try:
            next(stream)
        except KeyboardInterrupt:
            print(time.monotonic() - started < 10)
    """)
    assert output == "True"


def test_a_process_can_fork_and_end_beside_streams_and_collectors():
    output = run("""
        import collections, contextlib, itertools, socket
        [batch], stage = table.to_batches(), cleave.Stage(scheme, table, budget=2**16)
        streams = [stage.stream(pa.RecordBatchReader.from_batches(table.schema, itertools.repeat(batch))) for _ in "ab"]
        piece, collector, (ours, theirs) = next(streams[0]), stage.collector(), socket.socketpair()

        def consume():
            with contextlib.suppress(ValueError):  # it is closed as the process ends
                collections.deque(streams[1], 0)

        for task in [consume, collector.wait, lambda: collector.receive(ours)]:
            threading.Thread(target=task, daemon=True).start()

        def work():
            for act in [streams[0].__next__, piece.frame, collector.wait]:
                try:
                    act()
                except cleave.ForkError:
                    print("refused")

        in_child(work)
        print(len(next(streams[0])) > 0)
    """)
    assert output.split() == ["refused"] * 3 + ["True"]


def test_a_stream_and_its_collector_stay_within_their_budgets():
    output = run("""
        import resource

        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

        def batches():  # 512 MiB, none of which is shared
            for _ in range(256):
                yield pa.record_batch({"k": pa.arange(0, 1 << 18)})

        stage = cleave.Stage(cleave.Hash("k", 64), table.select(["k"]), budget=16 << 20)
        collector, before = stage.collector(), peak()
        for frame in stage.frames(pa.RecordBatchReader.from_batches(table.select(["k"]).schema, batches())):
            collector.add(frame)
        print(sum(len(part) for label in collector.wait() for part in collector.batches(label)), peak() - before)
    """)
    rows, grown = map(int, output.split())
    assert (rows, grown < 128) == (1 << 26, True), grown


def test_a_relation_is_not_held_for_its_schema_or_its_rows():
    output = run("""
        import duckdb, resource

        rows = duckdb.sql("select range as k from range(1 << 27)")  # 1 GiB
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        next(cleave.Stage(scheme, rows, budget=16 << 20).stream(rows))
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10)
    """)
    assert int(output) < 256
