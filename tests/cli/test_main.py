import signal
import subprocess
import sys

import pytest


def test_help_imports_nothing_heavy():
    code = "import sys, cellmig.cli; print({'numpy', 'pandas', 'numba', 'matplotlib', 'xarray'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "work",
    [
        "time.sleep(600)",
        "list(run_batches(lambda n, rng: hashlib.pbkdf2_hmac('sha256', b'', b'', n), [2**31 - 1], seed=1))",
    ],
    ids=["in Python", "in a batch of compiled code"],
)
def test_ctrl_c_stops_the_work_and_leaves_no_output(tmp_path, work):
    code = f"""
import hashlib, signal, time
from cellmig.batches import run_batches
from cellmig.cli import app, main
from cellmig.files.saved import staged_file

@app.command()
def slow():
    with staged_file("out.csv", overwrite=False) as staged:
        staged.write_text("half")
        print(flush=True)
        {work}

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit a deaf ear
main()
"""
    with subprocess.Popen([sys.executable, "-c", code, "slow"], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())
