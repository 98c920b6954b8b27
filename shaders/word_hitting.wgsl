// Looks each word of some targets up in the table of one tile of queries, extends the pairs of hits
// on a diagonal, and keeps the best segment of each query and target. `src/kernel/words/mod.rs`
// defines the result. A workgroup takes SPAN groups (u32s of four residues), 16 at a step.

struct Params {
    // The groups of the targets, as places in `codes`.
    first: u32,
    end: u32,
    records: u32,
    drop: i32,
    // No pair's cut-off is lower.
    floor: i32,
}

struct Record {
    first_group: u32,
    cutoff: i32,
}

struct Tile {
    // Two to an i32.
    scores: array<i32, 512>,
    codes: array<u32, RING / 4>,
    // The query of every four rows.
    owners: array<u32, RING / 4>,
    starts: array<u32, 32769>,
    // Two to a u32, with room to read ahead.
    rows: array<u32>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> codes: array<u32>;
@group(0) @binding(2) var<storage, read> records: array<Record>;
@group(0) @binding(3) var<storage, read> tile: Tile;
@group(0) @binding(4) var<storage, read_write> best: array<atomic<i32>>;

const THREADS = 256u;
// The room for triggers, and how many are worth a round of extension.
const QUEUE = 320u;
const FLUSH = 192u;
// The groups from 2 to 10 before and after bit 0, on a circle of 32.
const EARLIER = 0x7fc00000u;
const LATER = 0x000007fcu;

// For each diagonal, a bit for each group of this step and the last that holds a hit.
var<workgroup> ring: array<atomic<u32>, RING>;
var<workgroup> scores: array<i32, 512>;
var<workgroup> queries: array<u32, RING / 4>;
// Triggers are rare, so they wait here until there are enough for every thread.
var<workgroup> queue: array<u32, QUEUE>;
var<workgroup> triggered: atomic<u32>;

fn rotate(bits: u32, by: u32) -> u32 {
    return (bits << (by & 31u)) | (bits >> ((32u - by) & 31u));
}

// The four bytes from byte `shift` of `low` on.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
    return (low >> (8u * shift)) | ((high << 8u) << (24u - 8u * shift));
}

fn pair_score(query: u32, residues: u32, byte: u32) -> i32 {
    let residue = (residues >> (8u * byte)) & 31u;
    return extractBits(scores[((query >> (8u * byte)) & 31u) * 16u + residue / 2u], 16u * (residue & 1u), 16u);
}

// A trigger is the row after its group (13 bits), the groups back to the other hit (4 bits), and
// its group, counted from `origin`.
fn extend(trigger: u32, origin: u32) {
    let row = trigger & 8191u;
    let group = origin + (trigger >> 17u);
    let middle = queries[row / 4u];

    var left = 0;
    var sum = 0;
    var near = middle;
    for (var i = 0u; i < min(REACH, group + 1u) && left - sum <= params.drop; i++) {
        let far = queries[row / 4u - 1u - i];
        let query = funnel(far, near, row % 4u);
        let residues = codes[group - i];
        near = far;
#unroll byte 4
        sum += pair_score(query, residues, 3u - byte);
        left = max(left, sum);
#end
    }
    var right = 0;
    sum = 0;
    near = middle;
    for (var i = 0u; i < REACH && right - sum <= params.drop; i++) {
        let far = queries[row / 4u + 1u + i];
        let query = funnel(near, far, row % 4u);
        let residues = codes[group + 1u + i];
        near = far;
#unroll byte 4
        sum += pair_score(query, residues, byte);
        right = max(right, sum);
#end
    }
    if left + right < params.floor {
        return;
    }
    var record = 0u;
    for (var stride = 1u << firstLeadingBit(params.records); stride > 0u; stride /= 2u) {
        let next = min(record + stride, params.records - 1u);
        record = select(record, next, records[next].first_group <= group);
    }
    if group - ((trigger >> 13u) & 15u) >= records[record].first_group {
        atomicMax(&best[tile.owners[(row - 1u) / 4u] * params.records + record], left + right);
    }
}

// A group and the next one. Past the end there are separators.
fn fetch(group: u32, end: u32) -> vec2<u32> {
    if group >= end {
        return vec2(0u);
    }
    return vec2(codes[group], codes[min(group + 1u, params.end - 1u)]);
}

// The range in `tile.rows` of the word at a byte of a group.
fn look_up(groups: vec2<u32>, byte: u32) -> vec2<u32> {
    let residues = funnel(groups.x, groups.y, byte);
    let word = (residues & 31u) | ((residues >> 3u) & 0x3e0u) | ((residues >> 6u) & 0x7c00u);
    return vec2(tile.starts[word], tile.starts[word + 1u]);
}

// Marks a hit in the group `place` after `origin`. The hits of one step come in any order, so
// whichever of two comes second triggers the later one. To trigger twice does no harm.
fn hit(row_after: u32, place: u32, origin: u32, served: u32) {
    let bit = 1u << (place & 31u);
    let marks = atomicOr(&ring[(row_after - 4u * place) % RING], bit);
    let seen = rotate(marks, 32u - place) & (EARLIER | 1u | (LATER & (0xffffu >> (place & 15u))));
    if seen == 0u || (seen & 1u) != 0u {
        return;
    }
    var ahead = (seen & LATER) | u32((seen & EARLIER) != 0u);
    while ahead != 0u {
        let by = firstTrailingBit(ahead);
        ahead &= ahead - 1u;
        let back = select(by, 32u - firstLeadingBit(seen), by == 0u);
        let trigger = (row_after + 4u * by) | (back << 13u) | ((place + by) << 17u);
        let slot = atomicAdd(&triggered, 1u) - served;
        if slot < QUEUE {
            queue[slot] = trigger;
        } else {
            extend(trigger, origin);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    // Each span begins a step early, to see the hits that its own pair up with.
    let origin = params.first + max(workgroup.x * SPAN, 16u) - 16u;
    let end = min(params.first + (workgroup.x + 1u) * SPAN, params.end);
    for (var i = thread; i < 512u; i += THREADS) {
        scores[i] = tile.scores[i];
    }
    for (var i = thread; i < RING; i += THREADS) {
        atomicStore(&ring[i], 0u);
    }
    for (var i = thread; i < RING / 4u; i += THREADS) {
        queries[i] = tile.codes[i];
    }
    if thread == 0u {
        atomicStore(&triggered, 0u);
    }
    // Four threads share each word.
    let byte = thread / 4u % 4u;
    var served = 0u;
    // Residues lead to a range, and that to rows. Each is read a step before it is needed, since
    // few workgroups fit on a core to hide the wait.
    let first = origin + thread / 16u;
    var next_range = look_up(fetch(first, end), byte);
    var next_rows = tile.rows[next_range.x / 2u + thread % 4u];
    var later_range = look_up(fetch(first + 16u, end), byte);
    var latest_groups = fetch(first + 32u, end);
    workgroupBarrier();

    for (var step = 0u; origin + step < end; step += 16u) {
        let place = step + thread / 16u;
        let range = next_range;
        var coming = next_rows;
        next_range = later_range;
        next_rows = tile.rows[next_range.x / 2u + thread % 4u];
        later_range = look_up(latest_groups, byte);
        latest_groups = fetch(first + step + 48u, end);
        var two = range.x / 2u + thread % 4u;
        for (; 2u * two < range.y; two += 4u) {
            let rows = coming;
            if 2u * (two + 4u) < range.y {
                coming = tile.rows[two + 4u];
            }
            for (var side = u32(2u * two < range.x); side < min(2u, range.y - 2u * two); side++) {
                hit(((rows >> (16u * side)) & 0xffffu) + 4u - byte, place, origin, served);
            }
        }
        workgroupBarrier();

        let waiting = atomicLoad(&triggered) - served;
        if waiting >= FLUSH || origin + step + 16u >= end {
            for (var slot = thread; slot < min(waiting, QUEUE); slot += THREADS) {
                extend(queue[slot], origin);
            }
            served += waiting;
        }
#unroll i RING_ROUNDS
        atomicAnd(&ring[i * THREADS + thread], 0xffffu << (step & 16u));
#end
        workgroupBarrier();
    }
}
