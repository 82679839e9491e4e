"""Builds the wheel and the source archive, as PEP 517 asks.

It needs Go and a C compiler but no Python package, so pip can install cleave from a checkout with no package index.
"""

import base64
import hashlib
import subprocess
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

PROJECT = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
RELEASE = f"{PROJECT['name']}-{PROJECT['version']}"
SOURCES = Path("python")


def _metadata() -> str:
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {PROJECT['name']}",
        f"Version: {PROJECT['version']}",
        f"Summary: {PROJECT['description']}",
        f"License-Expression: {PROJECT['license']}",
        "License-File: LICENSE",
        f"Requires-Python: {PROJECT['requires-python']}",
    ]
    for extra, needs in PROJECT["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}", *(f'Requires-Dist: {need}; extra == "{extra}"' for need in needs)]
    return "\n".join(lines) + "\n"


def _library() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libcleave.so")
        flags = ["-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w"]
        subprocess.run(["go", "build", *flags, "-o", library, "./cmd/libcleave"], check=True)
        return library.read_bytes()


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # The library is loaded with ctypes, so one wheel serves every Python. The platform is plain linux, which claims no
    # glibc: `make wheel` has auditwheel prove a manylinux tag.
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
    info = f"{RELEASE}.dist-info"
    sources = [*sorted(SOURCES.glob("cleave/**/*.py")), SOURCES / "cleave/py.typed"]
    files = {path.relative_to(SOURCES).as_posix(): path.read_bytes() for path in sources} | {
        "cleave/libcleave.so": _library(),
        f"{info}/licenses/LICENSE": Path("LICENSE").read_bytes(),
        f"{info}/METADATA": _metadata().encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: {__name__}\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = f"{RELEASE}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel), "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date, so that the same sources give the same wheel
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    archive = Path(sdist_directory, f"{RELEASE}.tar.gz")
    contents = [f"--prefix={RELEASE}/", f"--add-virtual-file={RELEASE}/PKG-INFO:{_metadata()}", "HEAD"]
    subprocess.run(["git", "archive", f"--output={archive}", *contents], check=True)
    return archive.name
