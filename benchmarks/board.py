"""Times each page of the board, for a review and for a set. The default size is 10,000 packets.

Each page is timed on its first visit, and again. Usage: python benchmarks/board.py [PACKETS]
"""

import html
import re
import subprocess
import sys
import tempfile
import time

import httpx

RECON = [sys.executable, "-m", "recon_pytest"]
HEADER = "lot,commodity,sampled,analyte,result,limit,note\n"
REVIEW_PAGES = ["", "/map", "/files", "/packet", "/standing", "/sign"]
SET_PAGES = [
    "/overview",
    "/",
    "/lines",
    "/lines?outcome=miss",
    "/packet?id=RH-0001",
    "/compare",
    "/scorecard?arm=note-patterns",
    "/stress",
]


def timed(name, request):
    started = time.perf_counter()
    response = request().raise_for_status()
    print(f"{time.perf_counter() - started:7.2f} s  {name}", flush=True)
    return response


def when_ready(client, address):
    response = client.get(address)
    while response.status_code == httpx.codes.ACCEPTED:
        time.sleep(2)
        response = client.get(address)
    return response


def visit(client, name, address):
    timed(name, lambda: client.get(address))
    timed(f"{name}, again", lambda: client.get(address))


def time_a_review(client, packets):
    rows = [f"L-{n},Pears,2026-09-14,Captan,1,3,Truck {n} is late\n" for n in range(packets)]
    files = {"files": ("results.csv", HEADER + "".join(rows))}
    page = timed("the upload, which reviews all", lambda: client.post("/review", files=files))
    review = page.url.params["id"]
    page = client.get(f"/review/next?id={review}&n=0")
    for ruling in ("dismiss", "hold"):
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
        form = {name: html.unescape(value) for name, value in hidden}
        form |= {"ruling": ruling, "by": "QA", "reason": "Asked", "next": "1"}
        page = timed(ruling, lambda form=form: client.post("/review/rule", data=form))
        timed(f"the queue after a {ruling}", lambda: client.get(f"/review?id={review}"))
    for path in REVIEW_PAGES:
        visit(client, f"/review{path}", f"/review{path}?id={review}&n=1")


def time_a_set(client, folder, packets):
    generate = ["generate", "residue", "--set=large", "--plan=field", f"--packets={packets}"]
    subprocess.run([*RECON, *generate], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    timed("the first page, which grades all", lambda: when_ready(client, "/overview"))
    for path in SET_PAGES:
        visit(client, path, path)


def main(packets):
    with tempfile.TemporaryDirectory() as folder:
        command = [*RECON, "board", "--port=0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as board:
            address = re.search(r"http://[\d.:]+", board.stdout.readline())[0]
            try:
                with httpx.Client(
                    base_url=address, follow_redirects=True, timeout=None, trust_env=False
                ) as client:
                    time_a_review(client, packets)
                    time_a_set(client, folder, packets)
            finally:
                board.terminate()


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    main(size)
