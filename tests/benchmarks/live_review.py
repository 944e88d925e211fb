"""An edit's full answer in `rateplan review`, beside one rating of the book. It is to cost at most 3 ratings.

python tests/benchmarks/live_review.py [POLICIES]
"""

import itertools
import resource
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd

from rateplan.demo import write_demo
from rateplan.documents.view import FactorCell
from rateplan.live.editing import whole_factor
from rateplan.live.page import Page
from rateplan.live.server import THREAD_TURN_SECONDS
from rateplan.live.session import Session

CELLS = {
    "a territory": FactorCell("territory", "all", 0),
    "a point of a curve": FactorCell("aoi", "all", 1),
    "an interaction": FactorCell("occupancy:sprinklered", "all", 5),
}


def seconds(job, repeat=3):
    """The median CPU time and wall time."""
    times = []
    for _ in range(repeat):
        cpu, wall = time.process_time(), time.perf_counter()
        job()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    return [median(each) for each in zip(*times, strict=True)]


def large_book(folder, policies):
    """The demo's book over and over, with new policy numbers."""
    book = pd.read_csv(folder / "inforce.csv")
    copies = policies // book["policy_id"].nunique() + 1
    book = pd.concat([book.assign(policy_id=book["policy_id"] + f"-{copy}") for copy in range(copies)])
    book = book[pd.factorize(book["policy_id"])[0] < policies].reset_index(drop=True)
    book.to_csv(folder / "inforce.csv", index=False)
    return book


def main(folder, policies):
    spec = write_demo(folder)
    book = large_book(folder, policies)
    session = Session(spec)
    page = Page(session)
    plan = session.sent.filed.plan
    nudges = itertools.count(1)

    def answer(cell):
        """Balance, rate, cap, validate, save the file and word the panel."""
        factor = whole_factor(plan, cell) * (1.05 + next(nudges) / 200)
        page.state(session.edit(session.latest.revision, cell, f"{factor:.3f}", "A trial"))

    def show(name, times):
        print(f"{name:<48}{times[0]:6.2f} s CPU {times[1]:6.2f} s wall {times[0] / rating[0]:6.1f} ratings", flush=True)

    print(f"{policies:,} policies in {len(book):,} rows")
    rating = seconds(lambda: plan.rate(book))
    show("One rating of the book, in memory", rating)
    for name, cell in CELLS.items():
        show(f"The answer to an edit of {name}", seconds(partial(answer, cell)))
    show("The table in sight, drawn again", seconds(lambda: page.table_sections(["table-territory"]), 1))
    sys.setswitchinterval(THREAD_TURN_SECONDS)
    drawing = threading.Thread(target=lambda: show("The whole page, with an edit meanwhile", seconds(page.html, 1)))
    drawing.start()
    print(f"The answer while the page is drawn: {seconds(partial(answer, cell), 1)[1]:.2f} s wall")
    drawing.join()
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 500_000)
