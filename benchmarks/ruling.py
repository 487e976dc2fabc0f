"""The page after a ruling, in a review of 100 packets and in one of 10,000."""

import html
import re
import subprocess
import tempfile
import time
from statistics import median

import httpx

HEADER = "lot,commodity,sampled,analyte,result,limit,note\n"


def after_a_ruling(client, packets):
    rows = (f"L-{n},Pears,2026-09-14,Captan,1,3,Truck {n} is late\n" for n in range(packets))
    review = client.post("/review", files={"files": ("results.csv", HEADER + "".join(rows))})
    page, times = client.get(f"/review/next?id={review.url.params['id']}&n=0"), []
    for _ in range(9):
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
        form = {name: html.unescape(value) for name, value in hidden}
        form |= {"ruling": "dismiss", "by": "QA", "reason": "Routine", "next": "1"}
        started = time.perf_counter()
        page = client.post("/review/rule", data=form).raise_for_status()
        times.append(time.perf_counter() - started)
    return median(times)


if __name__ == "__main__":
    command = ["recon", "board", "--port=0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as board,
    ):
        address = re.search(r"http://[\d.:]+", board.stdout.readline())[0]
        try:
            with httpx.Client(base_url=address, follow_redirects=True, timeout=120) as own:
                for size in (100, 10_000):
                    print(f"{size:,} packets: {after_a_ruling(own, size) * 1000:.0f} ms")
        finally:
            board.terminate()
