#!/usr/bin/env python3
"""Measures how well each tool finds remote relatives in SCOP40, searched against itself.

A query's sensitivity is the share of the other members of its superfamily that rank before its
first hit from another fold. The table gives the mean over the queries that have such members.
Names must look like `d1vkya_/e.53.1.1`, as in data/scop40_scopid.fa of github.com/rcedgar/scop40c.
Tools that are not installed are left out.
"""

import argparse
import gzip
import os
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

# Each writes BLAST's table to hits.tsv, with E-values up to 10 and room for any superfamily.
SEARCH = "{seqwave} search queries.fa db.fa --max-hits 2000 --threads {threads} -o hits.tsv"
BLASTP = "-query queries.fa -db db.fa -outfmt 6 -max_target_seqs 2000 -num_threads {threads} -out hits.tsv"
MMSEQS = "mmseqs easy-search queries.fa db.fa hits.tsv tmp -e 10 --max-seqs 2000 --threads {threads}"
DIAMOND = "diamond blastp -q queries.fa -d db.fa -e 10 -k 2000 -p {threads} -o hits.tsv"
TOOLS = {
    "seqwave search": SEARCH,
    "seqwave search --filter words": f"{SEARCH} --filter words",
    "seqwave blastp": f"{{seqwave}} blastp {BLASTP}",
    "blastp": f"makeblastdb -in db.fa -dbtype prot && blastp {BLASTP}",
    "ssearch36": "ssearch36 -p -s BP62 -E 10 -m 8 -T {threads} queries.fa db.fa > hits.tsv",
    "MMseqs2": MMSEQS,
    "MMseqs2 -s 7.5": f"{MMSEQS} -s 7.5",
    "DIAMOND": DIAMOND,
    "DIAMOND --ultra-sensitive": f"{DIAMOND} --ultra-sensitive",
}


def group(name: str, levels: int) -> tuple[str, ...]:
    """A domain's fold (2 levels) or superfamily (3)."""
    return tuple(name.split("/")[1].split(".")[:levels])


def sensitivity(table: Path, queries: list[str], names: list[str]) -> float:
    """The mean share found, from a table whose rows are in each tool's own order of rank."""
    found: dict[str, set[str]] = {query: set() for query in queries}
    ended: set[str] = set()
    for row in table.read_text().splitlines():
        query, target = row.split("\t")[:2]
        if group(query, 2) != group(target, 2):
            ended.add(query)
        elif query not in ended and query != target and group(query, 3) == group(target, 3):
            found[query].add(target)
    sizes = Counter(group(name, 3) for name in names)
    others = {query: sizes[group(query, 3)] - 1 for query in queries}
    shares = [len(found[query]) / count for query, count in others.items() if count > 0]
    return sum(shares) / len(shares)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scop40", type=Path, help="FASTA, plain or gzip")
    parser.add_argument("--seqwave", default="seqwave", help="the binary to measure")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth domain as a query")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    data = args.scop40.read_bytes()
    text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()
    records = text.split(">")[1:]
    names = [record.split()[0] for record in records]
    seqwave = Path(shutil.which(args.seqwave) or args.seqwave).resolve()

    print("| Tool | Sensitivity | CPU seconds |\n|---|---|---|")
    for tool, template in TOOLS.items():
        if not template.startswith("{seqwave}") and not shutil.which(template.split()[0]):
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "db.fa").write_text(text)
            (folder / "queries.fa").write_text("".join(f">{record}" for record in records[:: args.every]))
            command = template.format(seqwave='"$0"', threads=args.threads)
            before = cpu_seconds()
            run = subprocess.run(["sh", "-c", command, seqwave], cwd=folder, capture_output=True, check=False)
            if run.returncode != 0:
                raise SystemExit(f"{tool} failed:\n{run.stderr.decode(errors='replace')}")
            share = sensitivity(folder / "hits.tsv", names[:: args.every], names)
            print(f"| {tool} | {share:.4f} | {cpu_seconds() - before:.0f} |", flush=True)


if __name__ == "__main__":
    main()
