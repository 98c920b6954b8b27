// Each invocation finds where matches begin in one piece of the queries. This is the twin of
// src/kernel/tree_walk/walk.rs, which explains the walk; src/index/suffix_tree has the layout.
//
// The constant SEEDS stops each walk at the minimum length, for -maxmatch.

struct Params {
    // Positions count from the start of `queries`.
    first_start: u32,
    last_end: u32,
    text_end: u32,
    piece: u32,
    overlap: u32,
    min_length: u32,
    probe_length: u32,
    report_repeats: u32,
    jump_table: u32,
    jump_depth: u32,
    width_bits: u32,
}

struct Hit {
    query: u32,
    below: u32,
    length: u32,
}

alias Item = Hit;

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var tree: texture_2d<u32>;
@group(0) @binding(2) var<storage, read> text: array<u32>;
@group(0) @binding(3) var<storage, read> queries: array<u32>;
@group(0) @binding(4) var<storage, read_write> appended: Appended;

const ROOT = 0u;
const NONE = 0u;
const LEAF = 0x80000000u;
const DEPTH_BITS = 27u;
const BASES = 4u;
const QUERY_END = 31u;

// After this many rounds of its loops, an invocation leaves the rest of its piece to the host.
// That keeps a repeat from holding up a dispatch, and stays within lavapipe's limit on loops.
const MOST_ROUNDS = 4000u;
var<private> rounds = 0u;

// Takes every second bit of six.
fn squeeze(bits: u32) -> u32 {
    return (bits & 1u) | ((bits >> 1u) & 2u) | ((bits >> 2u) & 4u);
}

// Half 0 of a node holds its children by base; half 1 its depth, start, link and other children.
fn texel(cell: u32, half: u32) -> vec4<u32> {
    let index = 2u * cell + half;
    let tile = index >> 6u;
    let tile_bits = params.width_bits - 3u;
    let corner = vec2(tile & ((1u << tile_bits) - 1u), tile >> tile_bits) * 8u;
    return textureLoad(tree, corner + vec2(squeeze(index >> 1u), squeeze(index)), 0);
}

fn lane(words: vec4<u32>, index: u32) -> u32 {
    let pair = select(words.xy, words.zw, (index & 2u) != 0u);
    return select(pair.x, pair.y, (index & 1u) != 0u);
}

// A word of a table that begins at `cell`.
fn table_word(cell: u32, index: u32) -> u32 {
    return lane(texel(cell, index >> 2u), index);
}

// The four letters from byte `at` on, out of the two words that hold them.
fn straddle(low: u32, high: u32, at: u32) -> u32 {
    let shift = (at & 3u) * 8u;
    return (low >> shift) | ((high << 1u) << (31u - shift));
}

fn text_letters(at: u32) -> u32 {
    return straddle(text[at >> 2u], text[(at >> 2u) + 1u], at);
}

fn query_letters(at: u32) -> u32 {
    return straddle(queries[at >> 2u], queries[(at >> 2u) + 1u], at);
}

fn text_letter(at: u32) -> u32 {
    return extractBits(text[at >> 2u], (at & 3u) * 8u, 8u);
}

fn query_letter(at: u32) -> u32 {
    return extractBits(queries[at >> 2u], (at & 3u) * 8u, 8u);
}

fn common_prefix(r: u32, q: u32, most: u32) -> u32 {
    for (var length = 0u; length < most; length += 4u) {
        rounds++;
        let differing = text_letters(r + length) ^ query_letters(q + length);
        if differing != 0u {
            return min(most, length + countTrailingZeros(differing) / 8u);
        }
    }
    return most;
}

fn common_suffix(r: u32, q: u32, most: u32) -> u32 {
    var length = 0u;
    while length < most && text_letter(r - length - 1u) == query_letter(q - length - 1u) {
        length++;
    }
    rounds += length;
    return length;
}

// The jump table's word at `q`, and whether a letter of it is no base or ends the query.
struct Word {
    number: u32,
    has_other: bool,
    has_end: bool,
}

fn word_at(q: u32) -> Word {
    var number = 0u;
    var other = 0u;
    var end = 0u;
#unroll i 4
    let count = min(params.jump_depth - min(params.jump_depth, 4u * i), 4u);
    let letters = extractBits(query_letters(q + 4u * i), 0u, 8u * count);
    other |= letters & 0xfcfcfcfcu;
    end |= (letters + 0x01010101u) & 0x20202020u;
    // The product gathers the four bases in its top byte, the first one highest.
    number = (number << 8u) | (((letters & 0x03030303u) * 0x40100401u) >> 24u);
#end
    return Word(number >> (32u - 2u * params.jump_depth), other != 0u, end != 0u);
}

struct Locus {
    length: u32,
    below: u32,
    link: u32,
}

fn descend(q: u32, node: u32, known: u32, wanted: u32) -> Locus {
    var locus = Locus(known, node, ROOT);
    if node == ROOT {
        let word = word_at(q);
        if !word.has_other {
            locus.below = table_word(params.jump_table, word.number);
            locus.length = max(known, params.jump_depth);
        }
        if word.has_end || (!word.has_other && locus.below == NONE) {
            return Locus(0u, NONE, ROOT);
        }
    }
    loop {
        rounds++;
        // A leaf is like a node that is too deep to reach.
        var start = locus.below & ~LEAF;
        var depth = LEAF;
        var fields = vec4(0u);
        var bases = vec4(0u);
        if locus.below < LEAF {
            bases = texel(locus.below, 0u);
            fields = texel(locus.below, 1u);
            depth = extractBits(fields.x, 0u, DEPTH_BITS);
            start = fields.y;
        }
        if locus.length < depth {
            let most = min(depth, wanted) - locus.length;
            locus.length += common_prefix(start + locus.length, q + locus.length, most);
            if locus.length < depth {
                break;
            }
        }
        locus.link = select(ROOT, fields.z, depth > params.jump_depth);
        if depth == wanted {
            break;
        }
        let letter = query_letter(q + depth);
        var child = lane(bases, letter);
        if letter >= BASES {
            let mask = select(0u, table_word(fields.w, 0u), fields.w != 0u);
            child = NONE;
            if ((mask >> letter) & 1u) != 0u {
                child = table_word(fields.w, 1u + countOneBits(extractBits(mask, 0u, letter)));
            }
        }
        if child == NONE {
            break;
        }
        locus.below = child;
        locus.length = max(locus.length, depth + 1u);
    }
    return locus;
}

fn is_left_maximal(q: u32, below: u32) -> bool {
    if below >= LEAF {
        return text_letter((below & ~LEAF) - 1u) != query_letter(q - 1u);
    }
    return (texel(below, 1u).x >> DEPTH_BITS) != query_letter(q - 1u);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var q = params.first_start + id.x * params.piece;
    let end = min(q + params.piece, params.last_end);
    let limit = min(end + params.overlap, params.text_end);
    var reach = 0u;
    var repeated_until = 0u;
    var probe_length = params.probe_length;
    var link = ROOT;
    var known = 0u;
    while q < end {
        let needed = max(q + params.min_length, reach + 1u);
        if needed > limit {
            break;
        }
        rounds++;
        if rounds > MOST_ROUNDS {
            append(Hit(q, NONE, 0u));
            break;
        }
        var probe = clamp(needed - min(needed, probe_length), q, end - 1u);
        if probe_length == params.probe_length && q < repeated_until {
            probe = q;
        }
        let is_exact = probe == q;
        if !is_exact {
            link = ROOT;
            known = 0u;
        }
        let wanted = select(needed - probe, limit - q, is_exact && SEEDS == 0u);
        let locus = descend(probe, link, known, wanted);

        var hit = Hit(q, locus.below, locus.length);
        if is_exact {
            link = locus.link;
            known = max(locus.length, 1u) - 1u;
        } else if locus.length < wanted {
            hit.length = 0u;
        } else if locus.below < LEAF {
            repeated_until = max(repeated_until, probe + 1u);
            probe_length = 2u * wanted;
            continue;
        } else {
            let r = locus.below & ~LEAF;
            let before = common_suffix(r, probe, probe - q);
            let length = before + wanted;
            let most = select(limit - needed, params.min_length - min(params.min_length, length), SEEDS != 0u);
            hit = Hit(probe - before, locus.below - before, length + common_prefix(r + wanted, needed, most));
        }

        if hit.length >= params.min_length && hit.query + hit.length > reach {
#if SEEDS
            if is_left_maximal(hit.query, hit.below) {
                append(hit);
            }
#else
            reach = hit.query + hit.length;
            if reach == limit && query_letter(limit) != QUERY_END {
                append(Hit(hit.query, NONE, 0u));
            } else if (hit.below >= LEAF || params.report_repeats != 0u) && is_left_maximal(hit.query, hit.below) {
                append(hit);
            }
#end
        }
        q = probe + 1u;
        probe_length = params.probe_length;
    }
}
