"""What the benchmark times. inputs.py knows how to make each `@FILE`."""

import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Workload:
    name: str
    command: str
    # Each peer's program, and its command for the same work on `$T` threads.
    peers: dict[str, str] = field(default_factory=dict)
    is_large: bool = False


SCORES = "--evalue inf --max-hits 500 --columns qseqid,sseqid,score"
DOMAINS = "-o /dev/null --domtblout /dev/stdout"


def scores(
    name: str, queries: str, db: str, matrix: str = "BLOSUM62", gaps: tuple[int, int] = (11, 1)
) -> Workload:
    """The 500 best scores of each query."""
    ours = f"seqwave search @{queries} @{db} {SCORES} --matrix {matrix} --gap-open {gaps[0]} --gap-extend {gaps[1]}"
    fasta_name = {
        "BLOSUM62": "BP62",
        "BLOSUM45": "/usr/share/ncbi/data/BLOSUM45",
        "PAM30": "/usr/share/ncbi/data/PAM30",
    }
    return Workload(
        name,
        ours,
        {
            "ssearch36": f"ssearch36 -q -p -T $T -s {fasta_name[matrix]} -f -{gaps[0]} -g -{gaps[1]} -b 500 -d 0 -z 1 @{queries} @{db}",
            # parasail reads standard input if it is open.
            "parasail_aligner": f"parasail_aligner -x -t $T -a sw_striped_profile_sat -m {matrix.lower()} -o {sum(gaps)} -e {gaps[1]} -q @{queries} -f @{db} -g peer.csv <&-; cat peer.csv",
        },
    )


def aligned(name: str, queries: str, db: str, flags: str = "", layout: int = 8) -> Workload:
    """Hits with their alignments. The database may be compressed."""
    source = f"<(zcat -f @{db})" if db.endswith(".gz") else f"@{db}"
    peer = f"ssearch36 -q -p -T $T -s BP62 -E '10 0' -b 500 -d 500 -m {layout} @{queries}"
    peer = f"cat {source} > peer.fa; {peer} peer.fa" if db.endswith(".gz") else f"{peer} {source}"
    return Workload(name, f"seqwave search @{queries} @{db} {flags}", {"ssearch36": peer})


def blastp(name: str, queries: str, db: str, flags: str = "-outfmt 6", is_large: bool = False) -> Workload:
    command = f"blastp -query @{queries} -db @{db} {flags} -num_threads $T"
    return Workload(name, f"seqwave {command}", {"blastp": command}, is_large)


def prefiltered(queries: str, db: str) -> Workload:
    """NCBI's blastp on what the prefilter keeps. Each side has its database ready-made."""
    search = f"blastp -query @{queries}.fa -outfmt 6 -num_threads $T"
    steps = [
        f"seqwave prefilter @{queries}.fa @{db}.swx -o kept.fa 2> kept.log",
        "makeblastdb -in kept.fa -dbtype prot -blastdb_version 4 > /dev/null",
        f"{search} -db kept.fa -dbsize $(grep -o '[0-9]*$' kept.log)",
    ]
    peers = {"blastp": f"{search} -db @{db}.pdb"}
    return Workload(f"prefilter and blastp: {queries}, {db}", " && ".join(steps), peers, is_large=True)


def hmmsearch(
    name: str, profiles: str, db: str, flags: str = "", report: str = DOMAINS, is_large: bool = False
) -> Workload:
    """HMMER is fastest with its profiles split over one process a core."""
    split = f"""rm -f peer-*.hmm; awk -v T=$T '{{ print > "peer-" n % T ".hmm" }} /^\\/\\// {{ n++ }}' @{profiles}"""
    peer = f"{split}; ls peer-*.hmm | xargs -P $T -I P hmmsearch --cpu 0 {flags} {report} P @{db} | cat"
    return Workload(
        name, f"seqwave hmmsearch {flags} {report} @{profiles} @{db}", {"hmmsearch": peer}, is_large
    )


def hmmscan(name: str, profiles: str, queries: str) -> Workload:
    """For a few queries, HMMER is faster without threads."""
    rest = f"{DOMAINS} @{profiles} @{queries}"
    peers = {"hmmscan": f"hmmscan --cpu $T {rest}", "hmmscan --cpu 0": f"hmmscan --cpu 0 {rest}"}
    return Workload(name, f"seqwave hmmscan {rest}", peers)


def mummer(name: str, flags: str, reference: str, query: str, is_large: bool = False) -> Workload:
    command = f"mummer {flags} @{reference} @{query}"
    peers = {"mummer": f"{command} 2>/dev/null"}
    if "-maxmatch" in flags:
        peers["e-mem"] = f"e-mem {flags.removeprefix('-maxmatch')} -t $T @{reference} @{query}"
    return Workload(name, f"seqwave {command}", peers, is_large)


def align(name: str, mode: str, flags: str = "--columns score,cigar", layout: str = "SAM") -> Workload:
    routine = {"local": "sw", "global": "nw", "semi-global": "sg"}[mode]
    a, b = "@first200-of-queries500.fa", "@first200-of-sample20k.fa"
    peer = f"parasail_aligner -x -t $T -a {routine}_trace_scan_16 -o 12 -e 1 -O {layout} -q {a} -f {b} <&-"
    return Workload(name, f"seqwave align {a} {b} --mode {mode} {flags}", {"parasail_aligner": peer})


def paired(name: str, thousands: int, is_large: bool = False) -> Workload:
    """Related pairs of 100 to 1,000 residues. parasail's command cannot pair records, so its library does."""
    files = f"@{thousands}k-stretches-of-quarter.fa @{thousands}k-mutants-of-quarter.fa"
    peer = f"python3 {Path(__file__).resolve().with_name('parasail_pairs.py')} $T {files}"
    ours = f"seqwave align {files} --paired --columns score,cigar"
    return Workload(name, ours, {"parasail_aligner": peer}, is_large)


def library(example: str, like: Workload) -> Workload:
    """A program in examples/ on the inputs of another workload."""
    return Workload(
        f"library: {example}", " ".join([example, *re.findall(r"@\S+", like.command)]), like.peers
    )


def large(name: str, command: str) -> Workload:
    return Workload(name, f"seqwave {command}", is_large=True)


GENES = "20x900-of-hpylori-sjm180.fa"
WORKLOADS = [
    scores("search: long19, sample20k", "long19.fa", "sample20k.fa"),
    scores("search: queries500, sample20k", "queries500.fa", "sample20k.fa"),
    scores("search: 200 peptides of 12", "200x12-of-queries500.fa", "sample20k.fa"),
    scores("search: titin", "titin.fa", "first4000-of-sample20k.fa"),
    scores("search: 100,000 queries, 20 targets", "100000x60-of-sprot.fa", "first20-of-sample20k.fa"),
    scores("search: one query, sprot", "one.fa", "sprot.fa"),
    scores("search: one pair", "one.fa", "one.fa"),
    scores("search: PAM30", "first20-of-queries500.fa", "sample20k.fa", "PAM30", (9, 1)),
    scores("search: BLOSUM45", "first20-of-queries500.fa", "sample20k.fa", "BLOSUM45", (14, 2)),
    scores("search: cheap gaps", "first20-of-queries500.fa", "sample20k.fa", "BLOSUM62", (4, 1)),
    aligned("search: alignments, gzip", "first20-of-queries500.fa", "sample20k.fa.gz"),
    aligned("search: pairwise view", "first20-of-queries500.fa", "sample20k.fa", "--format pairwise", 0),
    aligned("search: hit-rich", "20x300-of-titin.fa", "3000x400-of-titin.fa"),
    aligned("search: low complexity", "simplest20-of-sample20k.fa", "simplest2000-of-sample20k.fa"),
    aligned(
        "search: 2,000 short queries, 500 targets", "2000x60-of-sample20k.fa", "first500-of-sample20k.fa"
    ),
    Workload(
        "search: DNA, one genome",
        f"seqwave search @{GENES} @hpylori-g27.fa",
        {"ssearch36": f"ssearch36 -q -n -T $T -r +2/-3 -f -5 -g -2 -m 8 @{GENES} @hpylori-g27.fa"},
    ),
    Workload(
        "search: translated, one genome",
        "seqwave search @first20-of-queries500.fa @ecoli-k12.fa",
        {"tblastn": "tblastn -query @first20-of-queries500.fa -db @ecoli-k12.ndb -outfmt 6 -num_threads $T"},
    ),
    Workload(
        "search: translated, 20 genes",
        f"seqwave search @{GENES} @sample20k.fa",
        {"blastx": f"blastx -query @{GENES} -db @sample20k.pdb -outfmt 6 -num_threads $T"},
    ),
    blastp("blastp: 50 queries, sample20k", "first50-of-queries500.fa", "sample20k.pdb"),
    blastp("blastp: 200 peptides, commented", "200x12-of-queries500.fa", "sample20k.pdb", "-outfmt 7"),
    blastp("blastp: low complexity, CSV", "simplest20-of-sample20k.fa", "sample20k.pdb", "-outfmt 10"),
    blastp("blastp: one query, sprot, XML", "one.fa", "sprot.pdb", "-outfmt 5"),
    blastp("blastp: long19, sample20k, text", "long19.fa", "sample20k.pdb", "-outfmt 0"),
    Workload(
        "search --filter words: 50 queries",
        "seqwave search @first50-of-queries500.fa @sample20k.fa --filter words",
        blastp("", "first50-of-queries500.fa", "sample20k.pdb").peers,
    ),
    hmmsearch("hmmsearch: 28 profiles, sample20k", "pfam28.hmm", "sample20k.fa"),
    hmmsearch("hmmsearch: one profile, one proteome", "pfam1.hmm", "first4000-of-sample20k.fa"),
    hmmsearch("hmmsearch: --max", "pfam28.hmm", "first500-of-sample20k.fa", "--max"),
    hmmsearch("hmmsearch: tiny profiles, text", "shortest40-of-pfam2766.hmm", "sample20k.fa", report=""),
    hmmsearch(
        "hmmsearch: huge profiles, Stockholm",
        "longest4-of-pfam2766.hmm",
        "sample20k.fa",
        report="-o /dev/null -A /dev/stdout",
    ),
    hmmsearch("hmmsearch: low complexity", "pfam277.hmm", "simplest200-of-sample20k.fa"),
    hmmscan("hmmscan: one protein, pfam2766", "pfam2766.pressed", "one.fa"),
    hmmscan("hmmscan: 20 proteins, pfam2766", "pfam2766.pressed", "first20-of-queries500.fa"),
    mummer(
        "mummer: repeat-rich", "-maxmatch -n -b -l 30", "4x999999-of-human22.fa", "4x999999-of-chimp22.fa"
    ),
    mummer("mummer: H. pylori pair", "-mum -b", "hpylori-g27.fa", "hpylori-sjm180.fa"),
    mummer("mummer: E. coli pair", "-mum -b", "ecoli-k12.fa", "ecoli-dh1.fa"),
    mummer("mummer: E. coli pair, all matches", "-maxmatch -n -b -l 50", "ecoli-k12.fa", "ecoli-dh1.fa"),
    Workload(
        "dotplot: E. coli pair", "seqwave dotplot @ecoli-k12.fa @ecoli-dh1.fa -o plot.svg && cat plot.svg"
    ),
    align("align: 40,000 pairs, local, CIGARs", "local"),
    align("align: 40,000 pairs, global, SAM", "global", "--format sam"),
    align("align: 40,000 pairs, semi-global, PAF", "semi-global", "--format paf"),
    align("align: 40,000 pairs, global, pairwise view", "global", "", "EMBOSS"),
    paired("align: 20,000 related pairs, CIGARs", 20),
    library("search", aligned("", "first20-of-queries500.fa", "sample20k.fa")),
    library("domains", hmmsearch("", "pfam28.hmm", "sample20k.fa")),
    library("anchors", mummer("", "-mum", "ecoli-k12.fa", "ecoli-dh1.fa")),
    library("identity", align("", "global")),
    large("search: queries500, x4", f"search @queries500.fa @x4.swx {SCORES}"),
    large("search: long19, x32", f"search @long19.fa @x32.swx {SCORES}"),
    large("search: one, x4", f"search @one.fa @x4.swx {SCORES}"),
    large("search: queries500, x4, defaults from FASTA", "search @queries500.fa @x4.fa"),
    large("search: sample20k against itself", "search @sample20k.fa @sample20k.fa"),
    large(
        "search --filter words: queries500, x32", f"search @queries500.fa @x32.swx {SCORES} --filter words"
    ),
    large("align: H. pylori pair", "align @hpylori-g27.fa @hpylori-sjm180.fa --columns score"),
    large("align: H. pylori pair, PAF", "align @hpylori-g27.fa @hpylori-sjm180.fa --format paf"),
    paired("align: 1 M pairs, CIGARs", 1000, is_large=True),
    blastp("blastp: queries500, sprot", "queries500.fa", "sprot.pdb", is_large=True),
    prefiltered("one", "x32"),
    prefiltered("long19", "x32"),
    hmmsearch("hmmsearch: pfam2766, sample20k", "pfam2766.hmm", "sample20k.fa", is_large=True),
    hmmsearch("hmmsearch: pfam277, sprot", "pfam277.hmm", "sprot.fa", is_large=True),
    mummer("mummer: human22, chimp22", "-mum -b", "human22.fa", "chimp22.fa", is_large=True),
    mummer("mummer: 10 M reads, E. coli", "-b", "ecoli-k12.fa", "10m-reads-of-ecoli-k12.fa", is_large=True),
    mummer("mummer: 10 M reads, human X", "-b", "human-x70m.fa", "10m-reads-of-human-x70m.fa", is_large=True),
]
