"""Installs cleave as its users do, outside the checkout: from the wheel, and from a git URL of the last commit."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest
from processes import run_python

ROOT = Path(__file__).parents[2]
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


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_package_partitions_a_polars_frame(source, git_url, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    [wheel] = (ROOT / "dist").glob("*.whl")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(python, "-m", "pip", "install", "--no-index", wheel if source == "wheel" else f"git+{git_url}", cwd=tmp_path)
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
