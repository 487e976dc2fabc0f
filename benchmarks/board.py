"""Times each step on the board, for a review and for a set. The default size is 10,000 packets.

A step that is slow goes on behind a page of progress. So each row gives the longest that any one
request took, and then the time until the step was done. The model is a loopback server that calls
every note routine, apart from those of the set that it qualifies on.
"""

import argparse
import html
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from model_server import Answer, ModelServer

RECON = [sys.executable, "-m", "recon_pytest"]
HEADER = "lot,commodity,sampled,analyte,result,limit,note\n"
SIGNED = {"by": "QA", "reason": "Asked"}
REVIEW_PAGES = ["", "/map", "/files", "/packet", "/standing", "/sign"]
DOWNLOADS = ["actions", "csv", "json", "table", ".html", ".json"]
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


class Browser:
    """Follows redirects and pages of progress, and prints the times of each step."""

    def __init__(self, client):
        self.client = client

    def step(self, name, address, **posted):
        started = time.perf_counter()
        request = self.client.build_request("POST" if posted else "GET", address, **posted)
        longest = 0
        while request:
            sent = time.perf_counter()
            response = self.client.send(request)
            longest = max(longest, time.perf_counter() - sent)
            request = response.next_request
            if response.status_code == httpx.codes.ACCEPTED:
                time.sleep(int(re.search(r'"refresh" content="(\d+)', response.text)[1]))
                request = self.client.build_request("GET", response.url)
        print(f"{longest:7.2f} s {time.perf_counter() - started:7.2f} s  {name}", flush=True)
        return response.raise_for_status()

    def visit(self, name, address):
        self.step(name, address)
        self.step(f"{name}, again", address)

    def submit(self, name, page, path, **typed):
        """Posts the first form on the page that goes to this path."""
        form = re.search(rf'action="{path}[#"](.*?)</form>', page.text, re.S)[1]
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
        fields = {field: html.unescape(value) for field, value in hidden}
        return self.step(name, path, data=fields | typed)


class ReviewSteps:
    """What a reviewer does, from the upload to the signed record."""

    def __init__(self, browser, packets):
        self.browser = browser
        rows = []
        for number in range(1, packets + 1):
            # Every hundredth lot has the same note, which one ruling can dismiss.
            note = f"Truck {number} is late" if number % 100 else "Sent by the night shift"
            rows.append(f"L-{number},Pears,2026-09-14,Captan,1,3,{note}\n")
        files = {"files": ("results.csv", HEADER + "".join(rows))}
        page = browser.step("the first page, which reviews all", "/review", files=files)
        self.id = page.url.params["id"]

    def show(self, name, path="", query=""):
        return self.browser.step(name, f"/review{path}?id={self.id}&{query}")

    def change(self, name, page, path, **typed):
        self.browser.submit(name, page, f"/review/{path}", **SIGNED, **typed)
        return self.show("  the queue after it")

    def rule(self, name, number, ruling):
        page = self.show("a packet", "/packet", f"n={number}")
        self.change(name, page, "rule", ruling=ruling, next="1")

    def decide(self):
        self.rule("a dismissal", 1, "dismiss")
        self.rule("a hold", 2, "hold")
        self.change("lifting the hold", self.show("the holds", "/standing"), "lift")
        self.rule("dismiss always", 100, "dismiss always")
        self.change("withdrawing it", self.show("the holds", "/standing"), "withdraw")

    def ask(self):
        quote = self.show("the price of asking", "/ask")
        page = self.browser.submit("asking the model", quote, "/review/ask")
        while 'http-equiv="refresh"' in page.text:
            time.sleep(2)
            page = self.show("  its progress", "/progress")
        queue = self.show("  the queue after its replies", query="only=checks")
        assert "Check of a new model" in queue.text
        self.rule("an agreement, on probation", 3, "confirm")
        self.rule("a miss, on probation", 4, "hold")

    def read(self):
        for path in REVIEW_PAGES:
            self.browser.visit(f"/review{path}", f"/review{path}?id={self.id}&n=1")
        for format in DOWNLOADS:
            self.show(f"the download {format}", "/download", f"format={format}")

    def sign(self):
        page = self.show("the page for signing", "/sign")
        signed = self.browser.submit("signing", page, "/review/sign", by="QA")
        assert "Signed by QA" in signed.text
        self.show("the signed queue")
        self.show("a signed packet", "/packet", "n=1")
        self.show("the signed record", "/download", "format=.html")
        self.browser.step("the list of reviews", "/review")
        self.browser.step("the home page", "/")


@contextmanager
def board_in(folder, *options):
    command = [*RECON, "board", "--port=0", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as board:
        address = re.search(r"http://[\d.:]+", board.stdout.readline())[0]
        try:
            with httpx.Client(base_url=address, timeout=None, trust_env=False) as client:
                yield Browser(client)
        finally:
            board.terminate()


def recon(folder, *arguments):
    subprocess.run([*RECON, *arguments], cwd=folder, check=True, capture_output=True)


def as_routine(call):
    return Answer(json.dumps({"notes": [{"note": 1, "claims": [{"kind": "housekeeping"}]}]}))


def time_a_review(folder, packets):
    # The server answers from the set's key, so that the model qualifies and goes on probation.
    with ModelServer(Path(__file__).parents[1]) as server:
        os.environ.update(RECON_BASE_URL=server.url, RECON_MODEL="test-model")
        recon(folder, "qualify", "residue", "--concurrency=16")
        server.behave = as_routine
        with board_in(folder, "--live") as browser:
            steps = ReviewSteps(browser, packets)
            steps.decide()
            steps.ask()
            steps.read()
            steps.sign()


def time_a_set(folder, packets):
    recon(folder, "generate", "residue", "--set=large", "--plan=field", f"--packets={packets}")
    with board_in(folder) as browser:
        browser.step("the first page, which grades all", "/overview")
        for path in SET_PAGES:
            browser.visit(path, path)


def main():
    halves = {"review": time_a_review, "set": time_a_set}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packets", type=int, nargs="?", default=10_000, help="at least 100")
    parser.add_argument("--only", choices=halves)
    options = parser.parse_args()
    print("  longest      done")
    for name, time_it in halves.items():
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                time_it(folder, options.packets)


if __name__ == "__main__":
    main()
