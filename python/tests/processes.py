import subprocess
import sys
import textwrap


def run_python(program, python=sys.executable, **options):
    """Returns what a program prints in a process of its own, in which it must succeed and warn of nothing."""
    command = [python, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
