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

struct Owner {
    query: u32,
    // No pair of this query has a lower cut-off.
    floor: i32,
}

struct Tile {
    scores: array<i32, CODES * CODES>,
    codes: array<u32, RING / 4>,
    // One for every four rows.
    owners: array<Owner, RING / 4>,
    // For each word, its first bundle and, in the low COUNT_BITS, how many it has.
    lists: array<u32, 32768>,
    // Rows of 16 bits. A list repeats its last row to fill a bundle. There is room to read ahead.
    bundles: array<u32>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> codes: array<u32>;
@group(0) @binding(2) var<storage, read> records: array<Record>;
@group(0) @binding(3) var<storage, read> tile: Tile;
@group(0) @binding(4) var<storage, read_write> best: array<atomic<i32>>;

// The threads that share the list of one word.
const SHARERS = THREADS / 64u;
// How many triggers are worth a round of extension, and the room for them.
const FLUSH = THREADS * 3u / 4u;
const QUEUE = FLUSH + 128u;
// The groups from 2 to 10 before and after bit 0, on a circle of 32.
const EARLIER = 0x7fc00000u;
const LATER = 0x000007fcu;

// For each diagonal, a bit for each group of this step and the last that holds a hit.
var<workgroup> ring: array<atomic<u32>, RING>;
var<workgroup> scores: array<i32, CODES * CODES>;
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

// The scores of four pairs of residues. Their places are computed two at a time.
fn pair_scores(query: u32, residues: u32) -> vec4<i32> {
    let even = (query & 0x00ff00ffu) * CODES + (residues & 0x00ff00ffu);
    let odd = ((query >> 8u) & 0x00ff00ffu) * CODES + ((residues >> 8u) & 0x00ff00ffu);
    return vec4(scores[even & 0xffffu], scores[odd & 0xffffu], scores[even >> 16u], scores[odd >> 16u]);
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
        let gains = pair_scores(funnel(far, near, row % 4u), codes[group - i]);
        near = far;
#unroll byte 4
        sum += gains[3u - byte];
        left = max(left, sum);
#end
    }
    var right = 0;
    sum = 0;
    near = middle;
    for (var i = 0u; i < REACH && right - sum <= params.drop; i++) {
        let far = queries[row / 4u + 1u + i];
        let gains = pair_scores(funnel(near, far, row % 4u), codes[group + 1u + i]);
        near = far;
#unroll byte 4
        sum += gains[byte];
        right = max(right, sum);
#end
    }
    if left + right < params.floor {
        return;
    }
    let owner = tile.owners[(row - 1u) / 4u];
    if left + right < owner.floor {
        return;
    }
    var record = 0u;
    for (var stride = 1u << firstLeadingBit(params.records); stride > 0u; stride /= 2u) {
        let next = min(record + stride, params.records - 1u);
        record = select(record, next, records[next].first_group <= group);
    }
    if group - ((trigger >> 13u) & 15u) >= records[record].first_group {
        atomicMax(&best[owner.query * params.records + record], left + right);
    }
}

// A group and the next one. The last group, in which no word begins, stands for those past it.
fn fetch(group: u32) -> vec2<u32> {
    return vec2(codes[min(group, params.end - 1u)], codes[min(group + 1u, params.end - 1u)]);
}

// The list of the word at a byte of a group.
fn look_up(groups: vec2<u32>, byte: u32) -> u32 {
    let residues = funnel(groups.x, groups.y, byte);
    return tile.lists[(residues & 31u) | ((residues >> 3u) & 0x3e0u) | ((residues >> 6u) & 0x7c00u)];
}

// Queues the triggers of a hit in the group `place` after `origin`, which has `seen` others. The
// hits of one step come in any order, so whichever of two comes second triggers the later one.
// To trigger twice does no harm.
fn enqueue(row_after: u32, place: u32, seen: u32, origin: u32, served: u32) {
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
    for (var i = thread; i < CODES * CODES; i += THREADS) {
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
    let byte = thread / SHARERS % 4u;
    let share = thread % SHARERS;
    let own_group = thread / (4u * SHARERS);
    // The groups that a hit pairs up with, as far as this step goes.
    let partners = EARLIER | (LATER & (0xffffu >> own_group));
    var served = 0u;
    // Residues lead to a list, and that to rows. Each is read a step before it is needed, since
    // few workgroups fit on a core to hide the wait.
    let first = origin + own_group;
    var next_list = look_up(fetch(first), byte);
    var next_bundle = tile.bundles[(next_list >> COUNT_BITS) + share];
    var later_list = look_up(fetch(first + 16u), byte);
    var latest_groups = fetch(first + 32u);
    workgroupBarrier();

    for (var step = 0u; origin + step < end; step += 16u) {
        let list = next_list;
        var coming = next_bundle;
        next_list = later_list;
        next_bundle = tile.bundles[(next_list >> COUNT_BITS) + share];
        later_list = look_up(latest_groups, byte);
        latest_groups = fetch(first + step + 48u);

        let place = step + own_group;
        let bit = 1u << (place & 31u);
        let window = rotate(partners, place);
        let shift = 4u - byte - 4u * place;
        let count = list % (1u << COUNT_BITS);
        for (var bundle = share; bundle < count; bundle += SHARERS) {
            let rows = vec2(coming & 0xffffu, coming >> 16u);
            var marks: vec2<u32>;
            if bundle + SHARERS < count {
                coming = tile.bundles[(list >> COUNT_BITS) + bundle + SHARERS];
            }
#unroll i BUNDLE
            marks[i] = atomicOr(&ring[(rows[i] + shift) % RING], bit);
#end
            // Few hits pair up, so one path serves all those of a bundle.
            var paired = 0u;
#unroll i BUNDLE
            paired |= u32(((marks[i] & window) != 0u) & ((marks[i] & bit) == 0u)) << i;
#end
            while paired != 0u {
                var row = rows[0];
                var others = marks[0];
#unroll i BUNDLE
                row = select(row, rows[i], paired >= (1u << i));
                others = select(others, marks[i], paired >= (1u << i));
#end
                paired ^= 1u << firstLeadingBit(paired);
                enqueue(row + 4u - byte, place, rotate(others, 32u - place) & partners, origin, served);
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
