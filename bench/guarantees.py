"""Flies drawn sequences of faults, and checks the five guarantees of docs/guards.md on each."""

import argparse
import gc
import sys
from multiprocessing import Pool
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / part) for part in ("", "test")]

from support.guarantees import judge, shrink
from support.sequences import draw


def fly(seed):
    verdict = judge(draw(seed))
    # The simulated flights stay in memory, and looking through them for garbage is slow.
    gc.collect()
    gc.freeze()
    return seed, verdict


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="of the first sequence")
    parser.add_argument("--jobs", type=int, help="by default one for each core")
    parser.add_argument("--shrink", action="store_true", help="show each failure at its smallest")
    options = parser.parse_args()
    failed = wrong = unseen = 0
    with Pool(options.jobs) as pool:
        seeds = range(options.seed, options.seed + options.count)
        for seed, verdict in pool.imap(fly, seeds, chunksize=10):
            failed += bool(verdict.broken)
            wrong, unseen = wrong + verdict.wrong, unseen + verdict.unseen
            if verdict.broken:
                found = draw(seed), verdict.broken[0]
                sequence, broken = shrink(*found) if options.shrink else found
                print(f"Seed {seed} breaks {broken}\n  {sequence}", flush=True)
    print(f"{options.count - failed} of {options.count} sequences hold all five guarantees.")
    print(f"{unseen} of {wrong} runaways and slides lay below the bound, or a hole explains them.")
    sys.exit(bool(failed))
