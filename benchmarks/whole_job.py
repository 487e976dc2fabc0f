"""Packs, buys and grades a file of documents, beside pydantic-evals with pydantic-ai.

python benchmarks/whole_job.py [DOCUMENTS] [--alone] [--keep FOLDER]

Both sides call the same loopback server, which answers at once. Only their CPU time is counted.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import httpx
from speed import BARE, ENVIRONMENT, PEERS, Cost, run

KIT = """
[tool.recon.kits.coa]
prompt = "coa.txt"
decisions = ["CONFORMS", "FAILS"]
clear = "CONFORMS"
"""
WORDS = "batch sample method released stored tested within water ash white powder of the".split()
STEPS = {
    "pack": "recon pack coa.jsonl --kit=coa --set=all --id=id --text=text --label=label",
    "buy and grade": "pytest -q --live --set=all --max-usd=100000 2>/dev/null",
}
REPLAY = "pytest -q --set=all"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        length = int(self.headers["content-length"])
        request = json.loads(self.rfile.read(length))
        decision = "FAILS" if "Assay 71" in json.dumps(request["messages"]) else "CONFORMS"
        line = {"id": "verdict", "decision": decision, "finding": "As the assay shows."}
        message = {"role": "assistant", "content": json.dumps({"lines": [line]})}
        choice = {"index": 0, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": request["model"]}
        reply["usage"] = {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430}
        if request.get("stream"):
            reply["choices"] = [choice | {"delta": message}]
            body = f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
            content_type = "text/event-stream"
        else:
            reply["choices"] = [choice | {"message": message}]
            body = json.dumps(reply)
            content_type = "application/json"
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def make_project(folder, documents):
    folder.mkdir(parents=True)
    (folder / "pyproject.toml").write_text(KIT)
    (folder / "coa.txt").write_text("Say whether the certificate conforms.")
    draw = random.Random(0)
    with (folder / "coa.jsonl").open("w") as file:
        for number in range(documents):
            assay, label = draw.choice([(99, "CONFORMS"), (71, "FAILS")])
            text = f"Assay {assay}%.\n" + " ".join(draw.choices(WORDS, k=150))
            print(json.dumps({"id": f"C-{number}", "text": text, "label": label}), file=file)
    run("recon init", folder)


def first_page(folder):
    """Starts the board, and gives what it cost by the time that its first page has a verdict."""
    command = ["recon", "board", "--port=0"]
    board = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE)
    address = re.search(rb"http://[\d.:]+", board.stdout.readline())[0].decode()
    while 'http-equiv="refresh"' in httpx.get(address, timeout=None, trust_env=False).text:
        time.sleep(2)  # as a browser would, since the page reloads itself
    board.kill()
    _, _, usage = os.wait4(board.pid, 0)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, first_output=0)


def bare_pytest(folder, tests):
    folder.mkdir()
    (folder / "test_bare.py").write_text(BARE.format(tests))
    return run("pytest -q", folder)


def one_round(folder, documents, is_alone):
    make_project(folder, documents)
    costs = {name: run(command, folder) for name, command in STEPS.items()}
    costs["replay"] = run(REPLAY, folder)
    costs["the board"] = first_page(folder)
    costs["bare pytest"] = bare_pytest(folder.with_name(f"bare-{folder.name}"), documents)
    if not is_alone:
        costs["pydantic-evals"] = run(f"{PEERS} pydantic-ai {documents}", folder)
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int, nargs="?", default=3000)
    parser.add_argument("--alone", action="store_true", help="one round, with no peer")
    parser.add_argument("--keep", type=Path, help="leave the projects in this folder")
    options = parser.parse_args()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    ENVIRONMENT.update(RECON_BASE_URL=url, RECON_MODEL="gpt-6-luna")
    ENVIRONMENT.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="for-the-loopback-server")
    with tempfile.TemporaryDirectory() as scratch:
        rounds = []
        for number in range(1 if options.alone else 3):
            folder = Path(options.keep or scratch, str(number))
            rounds.append(one_round(folder, options.documents, options.alone))

    print(f"{options.documents:,} documents: the median of {len(rounds)}")
    for name in rounds[0]:
        seconds = median(costs[name].cpu for costs in rounds)
        megabytes = max(costs[name].megabytes for costs in rounds)
        print(f"  {name:<16}{seconds:7.2f} s{megabytes:6.0f} MB")
    if not options.alone:
        ratios = []
        for costs in rounds:
            ours = sum(costs[name].cpu for name in STEPS)
            ratios.append(ours / costs["pydantic-evals"].cpu)
        print(f"  ours / theirs   {median(ratios):7.2f} ({min(ratios):.2f}-{max(ratios):.2f})")


if __name__ == "__main__":
    sys.exit(main())
