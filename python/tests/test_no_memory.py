"""The library's own calls of malloc fail, as they would in a process that has no memory left."""

import os
import subprocess

from processes import run_python

REFUSING_MALLOC = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
size_t most_bytes = -1;
static int refuses(size_t size, void* caller) {
  Dl_info info;
  return size > most_bytes && dladdr(caller, &info) && strstr(info.dli_fname, "libcleave");
}
void* malloc(size_t n) { return refuses(n, __builtin_return_address(0)) ? 0 : __libc_malloc(n); }
void* calloc(size_t n, size_t m) { return refuses(n * m, __builtin_return_address(0)) ? 0 : __libc_calloc(n, m); }
"""

PROGRAM = """
    import ctypes, cleave, pyarrow as pa

    most_bytes = ctypes.c_size_t.in_dll(ctypes.CDLL(None), "most_bytes")

    def fails_over(size, act):
        most_bytes.value = size
        try:
            act()
        except MemoryError:
            print("failed")
        most_bytes.value = -1

    table, scheme = pa.table({"k": range(10_000)}), cleave.RoundRobin(10_000)
    fails_over(30_000, lambda: cleave.partition(table, scheme))  # too little for a segment's offsets
    fails_over(60_000, lambda: cleave.partition(table, scheme))  # and for the result's
    fails_over(30_000, lambda: cleave.Range("k", boundaries=table))

    wide = pa.table({str(i): [1, 2, 3] for i in range(500)})
    stream = pa.RecordBatchReader.from_stream(cleave.partition(wide, cleave.RoundRobin(2))[0])
    fails_over(30_000, stream.read_next_batch)
    print(stream.read_all()["0"].to_pylist())
"""


def test_a_failed_malloc_is_an_error_and_loses_no_rows(tmp_path):
    command = ["cc", "-shared", "-fPIC", "-o", tmp_path / "refusing.so", "-x", "c", "-"]
    subprocess.run(command, input=REFUSING_MALLOC, text=True, check=True)
    output = run_python(PROGRAM, env=os.environ | {"LD_PRELOAD": str(tmp_path / "refusing.so")})
    assert output.splitlines() == ["failed"] * 4 + ["[1, 3]"]
