#!/usr/bin/env python3
"""Times seqwave beside its peers, whole process, and prints a table with the worst ratio first.

    cargo build --release --bins --examples && python3 benches/run.py [PATTERN]

Needs numpy, and Debian 12's peers and packages of data (see inputs.py). A peer that is not
installed is left out. seqwave's output must be the same on every device, or the run fails.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import inputs
from workloads import WORKLOADS, Workload

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Timing:
    seconds: float
    digest: str


@dataclass
class Bench:
    seqwave: Path
    folder: Path
    threads: int
    repeats: int

    def prepare(self, name: str) -> str:
        """Makes an input. `X.swx` is the index of `X.fa`, `X.pdb` or `X.ndb` its BLAST database, and
        `X.pressed` is `X.hmm` after hmmpress."""
        stem, ending = os.path.splitext(name)
        commands = {
            ".swx": f"{self.seqwave} index {stem}.fa -o {name}",
            ".pdb": f"makeblastdb -in {stem}.fa -dbtype prot -out {name} && touch {name}",
            ".ndb": f"makeblastdb -in {stem}.fa -dbtype nucl -out {name} && touch {name}",
            ".pressed": f"cp {stem}.hmm {name} && hmmpress {name}",
        }
        if ending not in commands:
            inputs.make(self.folder, name)
        elif not (self.folder / name).exists():
            inputs.make(self.folder, stem + (".hmm" if ending == ".pressed" else ".fa"))
            inputs.shell(commands[ending], self.folder)
        return name

    def time(self, command: str, device: str = "auto") -> Timing:
        """The best of some runs. In `command`, `@FILE` is an input and `$T` the number of threads."""
        command = re.sub(r"@([\w.-]+)", lambda match: self.prepare(match[1]), command)
        settings = {"T": str(self.threads), "SEQWAVE_THREADS": str(self.threads), "SEQWAVE_DEVICE": device}
        path = os.pathsep.join(
            [str(self.seqwave.parent), str(self.seqwave.parent / "examples"), os.environ["PATH"]]
        )
        timings = []
        for _ in range(self.repeats):
            with (self.folder / "stdout").open("w+b") as out:
                start = time.perf_counter()
                process = subprocess.Popen(
                    ["bash", "-c", command],
                    cwd=self.folder,
                    stdout=out,
                    env=os.environ | settings | {"PATH": path},
                )
                status = process.wait()
                seconds = time.perf_counter() - start
                if status != 0 or os.fstat(out.fileno()).st_size == 0:
                    sys.exit(f"failed, or printed nothing: {command}")
                out.seek(0)
                timings.append(Timing(seconds, hashlib.file_digest(out, "sha1").hexdigest()))
        return min(timings, key=lambda timing: timing.seconds)

    def row(self, workload: Workload, devices: list[str], with_peers: bool) -> tuple[float, str]:
        ours = [self.time(workload.command, device) for device in devices]
        if len({timing.digest for timing in ours}) > 1:
            sys.exit(f"the output differs between devices: {workload.command}")
        peers = {
            program: command
            for program, command in workload.peers.items()
            if with_peers and shutil.which(program.split()[0])
        }
        times = sorted((self.time(command).seconds, program) for program, command in peers.items())
        ratio = times[0][0] / ours[0].seconds if times else float("inf")
        cells = [
            workload.name,
            *(f"{timing.seconds:.3g}" for timing in ours),
        ]
        cells += [
            ", ".join(f"{program} {seconds:.3g}" for seconds, program in times),
            f"{ratio:.1f}" if times else "",
        ]
        return ratio, "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="run the workloads whose names match")
    parser.add_argument(
        "--large", action="store_true", help="run the workloads that are sized for a large GPU"
    )
    parser.add_argument("--devices", default="auto,cpu", help="values of --device; peers meet the first")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--data", type=Path, default=ROOT / "benches/data", help="where inputs are kept")
    parser.add_argument("--seqwave", type=Path, default=ROOT / "target/release/seqwave")
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.seqwave.resolve(), args.data.resolve(), args.threads, args.repeats)
    devices = args.devices.split(",")
    rows = []
    for workload in WORKLOADS:
        if workload.is_large == args.large and re.search(args.pattern, workload.name):
            rows.append(bench.row(workload, devices, not args.no_peers))
            print(rows[-1][1], file=sys.stderr, flush=True)
    headings = ["Work", *(f"{device} (s)" for device in devices), "Peers (s)", "Times as fast"]
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    print("\n".join(row for _, row in sorted(rows)))


if __name__ == "__main__":
    main()
