"""Aligns two files of proteins record by record with parasail's fastest function for related pairs.

    python3 parasail_pairs.py PROCESSES A.fa B.fa

Prints each pair's local score and CIGAR. A sequence must stand on one line.
"""

import sys
from collections.abc import Callable
from ctypes import CDLL, c_char_p, c_int, c_void_p, string_at
from multiprocessing import get_context
from pathlib import Path

PAIRS_AT_ONCE = 500


def function(name: str, result: type | None, *arguments: type) -> Callable[..., int]:
    found = CDLL("libparasail.so.8")[name]
    found.restype, found.argtypes = result, arguments
    return found


PAIR = (c_char_p, c_int, c_char_p, c_int)
align = function("parasail_sw_trace_scan_16", c_void_p, *PAIR, c_int, c_int, c_void_p)
score_of = function("parasail_result_get_score", c_int, c_void_p)
cigar_of = function("parasail_result_get_cigar", c_void_p, c_void_p, *PAIR, c_void_p)
decode = function("parasail_cigar_decode", c_void_p, c_void_p)
frees = [function(name, None, c_void_p) for name in ("parasail_result_free", "parasail_cigar_free", "free")]
matrix = function("parasail_matrix_lookup", c_void_p, c_char_p)(b"blosum62")
pairs: list[tuple[bytes, bytes]] = []


def lines(first: int) -> bytes:
    out = []
    for a, b in pairs[first : first + PAIRS_AT_ONCE]:
        result = align(a, len(a), b, len(b), 12, 1, matrix)
        cigar = cigar_of(result, a, len(a), b, len(b), matrix)
        text = decode(cigar)
        out.append(b"%d\t%s\n" % (score_of(result), string_at(text)))
        for free, pointer in zip(frees, (result, cigar, text), strict=True):
            free(pointer)
    return b"".join(out)


if __name__ == "__main__":
    queries, targets = (Path(name).read_bytes().split(b"\n")[1::2] for name in sys.argv[2:])
    pairs.extend(zip(queries, targets, strict=True))
    with get_context("fork").Pool(int(sys.argv[1])) as pool:
        sys.stdout.buffer.writelines(pool.imap(lines, range(0, len(pairs), PAIRS_AT_ONCE)))
