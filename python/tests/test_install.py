"""Installs cleave as its users do, outside the checkout: from the wheel, and from a git URL of the last commit."""

import os
import platform
import re
import site
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest
from processes import run_python

ROOT = Path(__file__).parents[2]
MANYLINUX_ENV = ROOT / ".tools/manylinux"
MODULE = "github.com/cleave-go/cleave"

GO_PROGRAM = """
package main

import (
    "fmt"

    "github.com/apache/arrow-go/v18/arrow"
    "github.com/cleave-go/cleave"
    "github.com/cleave-go/cleave/scheme"
)

func main() {
    schema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrow.PrimitiveTypes.Int64}}, nil)
    p, err := cleave.New(scheme.Hash{Keys: []string{"k"}, Partitions: 200, Like: scheme.Spark}, schema)
    if err != nil {
        panic(err)
    }
    fmt.Println(p.Plan().Route(1))
}
"""
SPARK_PARTITION_OF_1 = -1712319331 % 200  # Spark's hash(1L)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of one commit, since the checkout may be shallow or on no branch."""
    folder = tmp_path_factory.mktemp("cleave")
    run("git", "archive", f"--output={folder / 'all.tar'}", "HEAD", cwd=ROOT)
    script = "tar xf all.tar && rm all.tar && git init -qb main && git add -Af && git commit -qm cleave"
    author = {f"GIT_{who}_{what}": "test" for who in ["AUTHOR", "COMMITTER"] for what in ["NAME", "EMAIL"]}
    run("sh", "-c", script, cwd=folder, env=os.environ | author)
    return folder.as_uri()


@pytest.fixture(scope="module")
def wheel():
    [path] = (ROOT / "dist").glob("*.whl")
    return path


@pytest.fixture(scope="module")
def library(wheel, tmp_path_factory):
    """The wheel's library, in the unpacked package."""
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder / "cleave/libcleave.so"


def test_auditwheel_finds_that_glibc_2_28_is_enough(wheel):
    report = run(MANYLINUX_ENV / "bin/auditwheel", "show", wheel)
    needed = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', " ".join(report.split()))
    assert needed, report
    assert int(needed[1]) <= 28, report


def test_the_library_holds_no_path_of_this_machine(library):
    # auditwheel would also set an rpath if it had to bundle a library that the policy does not allow.
    assert run(MANYLINUX_ENV / "bin/patchelf", "--print-rpath", library) == ""
    content = library.read_bytes()
    folders = [ROOT, MANYLINUX_ENV.resolve(), *run("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE").splitlines()]
    assert [folder for folder in folders if os.fsencode(f"\0{folder}/") in content] == []


def test_the_wheel_runs_on_glibc_2_28(library):
    [glibc] = MANYLINUX_ENV.glob("*/sysroot/lib64")
    program = f"""
        import ctypes, os
        ctypes.CDLL("{library}", os.RTLD_NOW)
        import cleave, polars
        assert cleave.__file__.startswith("{library.parent}")
        ids = cleave.route(polars.DataFrame({{"k": [1]}}), cleave.Hash("k", 200, like="spark"))
        print(os.confstr("CS_GNU_LIBC_VERSION"), *ids)
    """
    loader = [glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", glibc]
    printed = run(*loader, sys.executable, "-c", textwrap.dedent(program), cwd=library.parents[1])
    assert printed == f"glibc 2.28 {SPARK_PARTITION_OF_1}"


@pytest.mark.parametrize(("source", "tag"), [("wheel", "manylinux_2_28"), ("git", "linux")])
def test_the_package_partitions_a_polars_frame(source, tag, wheel, git_url, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(python, "-m", "pip", "install", "--no-index", wheel if source == "wheel" else f"git+{git_url}", cwd=tmp_path)
    [info] = tmp_path.glob("venv/lib/*/site-packages/cleave-*.dist-info/WHEEL")
    assert re.findall("Tag: (.*)", info.read_text()) == [f"py3-none-{tag}_{platform.machine()}"]
    program = f"""
        import sys
        sys.path += {site.getsitepackages()}  # for Polars
        sys.modules["pyarrow"] = None
        import cleave, polars
        assert cleave.__file__.startswith(sys.prefix)
        parts = cleave.partition(polars.DataFrame({{"k": [1], "s": ["x"]}}), cleave.Hash("k", 200, like="spark"))
        print(polars.DataFrame(parts[{SPARK_PARTITION_OF_1}]).rows())
    """
    assert run_python(program, python, cwd=tmp_path) == "[(1, 'x')]"


def test_the_go_commands_and_library(git_url, tmp_path):
    # Git takes the module's own address for the URL. Its dependencies come from the module cache of this user.
    run("go", "mod", "download", cwd=ROOT)
    env = os.environ | {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{git_url}.insteadOf",
        "GIT_CONFIG_VALUE_0": f"https://{MODULE}",
        "GIT_ALLOW_PROTOCOL": "file",
        "GOPRIVATE": MODULE,
        "GOPROXY": Path(run("go", "env", "GOMODCACHE"), "cache/download").as_uri(),
        "GOSUMDB": "off",
        "GOMODCACHE": str(tmp_path / "modules"),
        "GOBIN": str(tmp_path),
        "GOFLAGS": "-modcacherw -trimpath",
    }
    for command in ["cleave", "partbench"]:
        run("go", "install", f"{MODULE}/cmd/{command}@main", cwd=tmp_path, env=env)
    assert '"round-robin"' in run(tmp_path / "cleave", "scheme", "--round-robin", "-n", "3")
    assert "partbench" in run(tmp_path / "partbench", "--help")

    project = tmp_path / "project"
    project.mkdir()
    (project / "main.go").write_text(GO_PROGRAM)
    run("go", "mod", "init", "example.com/project", cwd=project, env=env)
    run("go", "get", f"{MODULE}@main", cwd=project, env=env)
    assert run("go", "run", ".", cwd=project, env=env) == f"{SPARK_PARTITION_OF_1} <nil>"
