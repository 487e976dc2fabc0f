"""pytest-xdist's socket workers, as they would run on other machines."""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack


def test_socket_workers_in_their_own_checkouts_give_the_same_scorecard(project, tmp_path):
    project.with_set("residue", packets=8).with_set("meal", packets=4)
    alone = project.scorecards("-m", "lines")[1]
    with ExitStack() as stack:
        workers = []
        for name in ("one", "two"):
            checkout = shutil.copytree(project.path, tmp_path / name)
            command = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]
            worker = stack.enter_context(
                subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(worker.kill)
            port = next(
                found[1]
                for line in worker.stdout
                if (found := re.search(r"'127.0.0.1', (\d+)", line))
            )
            workers += ["--tx", f"socket=127.0.0.1:{port}//chdir={checkout}"]
            shutil.rmtree(checkout / ".recon_cache")
        assert project.scorecards("-m", "lines", "--dist=load", *workers)[1] == alone
    assert all((tmp_path / name / ".recon_cache").exists() for name in ("one", "two"))
