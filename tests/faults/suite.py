"""Strikes one fault after another, waits after each for every payment's decision, and then verifies."""

import random
import subprocess
import time
from collections import defaultdict
from itertools import chain, count, islice
from typing import NamedTuple

from tests.faults.catalogue import FAULTS
from tests.faults.rig import Rig, tracebacks
from tests.faults.verifier import Sent

# For each mutant, a fault that only the missing safeguard would withstand, and what the verifier must find.
MUTANTS = {
    "no fencing": ("pause before a transaction", "are doubled"),
    "no wait for deliveries": ("reject a batch", "are lost"),
    "failed deliveries ignored": ("reject a batch", "are lost"),
    "commits retried": ("cut, and the commit comes late", ""),  # any part of it may be the missing one
}


class Outcome(NamedTuple):
    seconds: dict  # by kind, for each fault that struck and was overcome
    stuck: list  # what went wrong on the way
    broken: list  # what the verifier found
    sent: Sent


def dealt(faults, seed, kinds=tuple(FAULTS)):
    """Each kind once before any comes again."""
    draw = random.Random(seed)
    return list(islice(chain.from_iterable(draw.sample(kinds, len(kinds)) for _ in count()), faults))


def run(folder, kinds, seed, mutant="", progress=lambda line: None):
    seconds, stuck = defaultdict(list), []
    with Rig.open(folder, seed, mutant) as rig:
        for number, kind in enumerate(kinds, 1):
            started = time.monotonic()
            try:
                _strike(rig, FAULTS[kind], patience=10 if mutant else 60)
            except (AssertionError, subprocess.TimeoutExpired) as error:
                stuck.append(f"fault {number}, {kind}: {error}")
                break
            seconds[kind].append(time.monotonic() - started)
            progress(f"{number:>4}/{len(kinds)}  {kind:<32}{seconds[kind][-1]:5.1f} s")
        stuck += [f"{each.log} has a traceback" for each in rig.deployment.workers if tracebacks(each)]
        return Outcome(seconds, stuck, rig.verdict(), rig.traffic.sent)


def _strike(rig, fault, patience):
    """Half the time the input falls silent as soon as the fault has struck, before the workers recover."""
    rig.flow()
    fault(rig)
    if rig.draw.random() < 0.5:
        rig.traffic.hush()
    rig.scale_up()
    rig.drain(patience)
