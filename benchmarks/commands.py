"""Every command and page, on a small input and a large one. Times are on the clock."""

import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from speed import ENVIRONMENT, run

SIZES = {"small": 10, "large": 450}
COMMANDS = [
    "recon generate residue --set={set} --plan=field --packets={size}",
    "recon compare --kit=residue --set={set} release-gate note-patterns",
    "recon compare --kit=residue --set={set}",
    "recon sweep residue --set={set}",
    "recon unpack residue {set} --set={set}",
    "recon read {set} 2>&1",
    "recon map {set}",
    "recon review {set}",
    "recon review {set} --record={set}.html",
    "recon notes {set} --rulings={set}.csv",
    "recon pack {set} --set={set}-packed",
    "recon batch export {set}.jsonl --kit=residue --set={set} --arm=note-model --model=gpt-6-luna",
    "recon runs",
    "python -c \"import recon_pytest; list(recon_pytest.review('{set}'))\"",
]
PAGES = [
    "/?",
    "/lines?",
    "/packet?id=RH-0001&",
    "/compare?base=release-gate&other=note-patterns&",
    "/scorecard?arm=note-patterns&",
    "/stress?",
]


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def fetch(url):
    with urlopen(url) as page:
        page.read()


@contextmanager
def board(project):
    shutil.rmtree(project / ".recon_cache", ignore_errors=True)
    command = ["recon", "board", "--port=0"]
    with subprocess.Popen(
        command, cwd=project, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.kill()


def show(name, seconds):
    print("".join(f"{each:8.2f}" for each in seconds), name, flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        run("recon init project", scratch)
        print("".join(f"{size:8}" for size in SIZES.values()), "packets")
        for command in COMMANDS:
            filled = (command.format(set=name, size=size) for name, size in SIZES.items())
            show(command, [timed(run, each, project) for each in filled])
        with board(project) as url:
            for page in PAGES:
                show(page, [timed(fetch, f"{url}{page}kit=residue&set={name}") for name in SIZES])
        with board(project) as url, ThreadPoolExecutor() as pool:
            slow = pool.submit(fetch, f"{url}/stress?kit=residue&set=large")
            time.sleep(0.5)
            show(
                "the small overview, while the slowest page loads",
                [timed(fetch, f"{url}/?kit=residue&set=small")],
            )
            slow.result()


if __name__ == "__main__":
    main()
