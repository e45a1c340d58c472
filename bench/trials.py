"""Prints the trial table of docs/guards.md: each kind of fault, simulated and in real runs."""

import argparse
import gc
import math
import sys
from itertools import cycle, islice, product
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / part) for part in ("", "test")]

from support import DATA, real_runs
from support.field_rows import FIELD
from support.trial_pairs import PAIRS
from support.trial_rows import ROWS
from support.trials import ESTIMATORS, SEQUENCES, SET_ASIDE, NotApplicable

GROUNDS = {
    "simulated": [None],
    "real": [(s, e) for e, s in product(ESTIMATORS, SEQUENCES)],
    "set-aside": [(s, e) for e, s in product(ESTIMATORS, SET_ASIDE)],
}


def cell(row, runs, options):
    outcomes = []
    for seed, run in enumerate(islice(cycle(runs), options.count), options.seed):
        try:
            outcomes.append(outcome := row.fly(seed, run))
        except NotApplicable:
            continue
        if options.verbose and (failures := row.failures(outcome)):
            print(f"  {row.name}, seed {seed}, {run}: {', '.join(failures)}", file=sys.stderr)
        del outcome.run
        # The recordings stay in memory, and looking through them for garbage is slow.
        gc.collect()
        gc.freeze()
    if not outcomes:
        return "– | – | – | –"
    kept = [outcome.silence for outcome in outcomes if not outcome.lost]
    silence = f"{max(kept):.1f}" if kept else "–"
    held = sum(not row.failures(outcome) for outcome in outcomes)
    worst, lost = max(o.error for o in outcomes), len(outcomes) - len(kept)
    # A row with no goal in metres may have no true path to measure against.
    error = f"{worst:.2f}" if math.isfinite(row.within) else "–"
    return f"{error} | {silence} | {lost} | {held}/{len(outcomes)}"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--count", type=int, default=20, help="trials for each row and ground")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--on", nargs="+", choices=GROUNDS, default=list(GROUNDS))
parser.add_argument("--rows", nargs="+", default=[""], help="words from the names of rows")
parser.add_argument("--pairs", action="store_true", help="two faults at once, in place of one")
parser.add_argument("--verbose", action="store_true", help="name each trial that fails")
options = parser.parse_args()

for ground in options.on:
    if ground != "simulated" and not DATA.is_dir():
        print(f"\n{ground}: skipped, because the recordings are not in {DATA}")
        continue
    print(f"\n| Fault, {ground} | Worst error, m | Longest silence, s | Lost | Right |")
    print("|---|---|---|---|---|")
    for row in PAIRS if options.pairs else ROWS + FIELD:
        if any(word in row.name for word in options.rows):
            print(f"| {row.name} | {cell(row, GROUNDS[ground], options)} |", flush=True)
    if ground != "simulated" and not options.pairs and {"", "healthy"} & set(options.rows):
        print("\n| Healthy run | With a pose | Lost | Error added over 2 s, m | Test ratio |")
        print("|---|---|---|---|---|")
        for sequence, estimator in sorted(GROUNDS[ground]):
            run = real_runs.fly(sequence, estimator)
            print(
                f"| {sequence}, {estimator} | {run.share:.1%} | {run.losses} "
                f"| {run.excess:.2f} | {run.ratio:.2f} |",
                flush=True,
            )
            for event in run.events if options.verbose else ():
                print(f"  {event}", file=sys.stderr)
