// Sweeps queries over streams of targets, as a systolic array does. docs/kernels.md explains it.
//
// A group of LANES lanes holds a tile of query rows, ROWS a lane, and each lane runs one step
// behind the lane above it. A step is one word of a slice: 4 target residues. The recurrence is
// in score_bound.wgsl or smith_waterman.wgsl, which define `start_tile`, `cap_state` and `sweep`.

const GROUPS = THREADS / LANES;
const NO_QUERY = 0xffffffffu;

struct Params {
    jobs: u32,
    // The most jobs that one workgroup may take.
    quota: u32,
    border_steps: u32,
    classes: u32,
    open: i32,
    extend: i32,
    // What the recurrence's best value lacks of a score.
    offset: i32,
    // Scores from here up may be inexact, and are reported whatever the cut-off.
    limit: i32,
}

// Some consecutive tiles against one slice for each group.
struct Job {
    first_tile: u32,
    tiles: u32,
    first_slice: u32,
    first_word: u32,
    steps: u32,
}

// The query rows of one half of one lane.
struct Rows {
    codes: array<u32, 8>,
    // 1 if the lane above holds the rows before these.
    continues: i32,
    // 0 for rows that only warm up.
    counts: i32,
    // The query that ends here.
    query: u32,
}

// The BORDER values of a step that one tile leaves for the next. These fill most of the memory.
#if SHORT_BORDER
const BORDER = 6u;
struct Border { a: vec2<u32>, b: vec2<u32>, c: vec2<u32> }
fn to_border(edge: Edge) -> Border { return Border(edge.a.xy, edge.a.zw, edge.b.xy); }
fn to_edge(stored: Border) -> Edge { return Edge(vec4(stored.a, stored.b), vec4(stored.c, vec2(to_bits(ZERO)))); }
#else
const BORDER = 8u;
alias Border = Edge;
fn to_border(edge: Edge) -> Border { return edge; }
fn to_edge(stored: Border) -> Edge { return stored; }
#end

struct Item {
    query: u32,
    // The slice, and the target's place in it.
    place: u32,
    score: i32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> matrix: array<i32>;
@group(0) @binding(2) var<storage> rows: array<Rows>;
@group(0) @binding(3) var<storage> jobs: array<Job>;
@group(0) @binding(4) var<storage> cutoffs: array<i32>;
@group(0) @binding(5) var<storage> words: array<u32>;
@group(0) @binding(6) var<storage, read_write> border: array<Border>;
@group(0) @binding(7) var<storage, read_write> next_job: atomic<u32>;
@group(0) @binding(8) var<storage, read_write> appended: Appended;

// By target code, quad of rows, then lane, so that the lanes of a group read different banks.
var<workgroup> profile: array<vec4<u32>, CODES * QUADS * LANES>;
var<workgroup> taken_job: u32;

// The best value in this lane's rows for the present target.
var<private> best: Score;

fn substitution(tile: u32, lane: u32, half: u32, quad: u32, code: u32) -> vec4<i32> {
    let codes = vec4(rows[(tile * LANES + lane) * HALVES + half].codes[quad]) >> vec4(0u, 8u, 16u, 24u);
    let at = (codes & vec4(31u)) * 32u + code;
    return max(vec4(matrix[at.x], matrix[at.y], matrix[at.z], matrix[at.w]), vec4(FLOOR));
}

fn load_profile(tile: u32, thread: u32) {
    for (var i = thread; i < CODES * QUADS * LANES; i += THREADS) {
        let low = substitution(tile, i % LANES, 0u, i / LANES % QUADS, i / (LANES * QUADS));
        let high = substitution(tile, i % LANES, HALVES - 1u, i / LANES % QUADS, i / (LANES * QUADS));
        var entry: vec4<u32>;
#unroll row 4
        entry[row] = to_bits(step_of(vec2(low[row], high[row])));
#end
        profile[i] = entry;
    }
}

// The scores of a quad of rows in each of a step's columns.
fn quad_scores(columns: vec4<u32>, quad: u32) -> array<vec4<u32>, 4> {
    let at = columns + quad * LANES;
    return array(profile[at.x], profile[at.y], profile[at.z], profile[at.w]);
}

// smith_waterman.wgsl shows every cell. NVIDIA's compiler merges a maximum of a maximum into a
// slow instruction unless the inner one has a second use, so `best` takes that one.
fn visit(row: u32, column: u32, h: Score, paired: Score, e: Score, f: Score, opened: Score) {
    best = higher(best, higher(paired, f));
}

fn report(query: u32, place: u32, length_class: u32, value: i32) {
    let score = value + params.offset;
    if query != NO_QUERY && score >= min(cutoffs[query * params.classes + length_class], params.limit) {
        append(Item(query, place, score));
    }
}

fn run_tile(job: Job, tile: u32, thread: u32, workgroup: u32) {
    let lane = thread % LANES;
    let group = thread / LANES;
    let low = ((job.first_tile + tile) * LANES + lane) * HALVES;
    let high = low + HALVES - 1u;
    let continues = mask_of(vec2(rows[low].continues, rows[high].continues));
    let counts = mask_of(vec2(rows[low].counts, rows[high].counts));
    let queries = vec2(rows[low].query, select(NO_QUERY, rows[high].query, HALVES == 2u));
    let reports = any(queries != vec2(NO_QUERY));
    // The first tile ignores what it reads.
    let read_stride = select(0u, GROUPS, tile > 0u);
    let border_writes = select(0u, job.steps, lane == LANES - 1u && tile + 1u < job.tiles);
    let my_words = job.first_word + group;
    let my_border = workgroup * params.border_steps * GROUPS + group;
    let duration = job.steps + LANES - 1u;

    start_tile();
    best = ZERO;
    var place = (job.first_slice + group) << PLACE_BITS;
    var edge = Edge(vec4(to_bits(ZERO)), vec4(to_bits(ZERO)));
    var next_word = words[my_words] * u32(lane == 0u);
    var next_border = to_edge(border[my_border]);

    for (var start = 0u; start < duration; start += CAP_PERIOD) {
        for (var time = start; time < min(start + CAP_PERIOD, duration); time++) {
            // Wraps around before the lane's first step. Before and after its steps it sweeps separators.
            let step = time - lane;
            let word = next_word;
            let above = from_previous_lane(thread, edge);
            var values: array<Score, 8>;
#unroll i 4
            values[i] = keep(from_bits(select(above.a[i], next_border.a[i], lane == 0u)), continues);
            values[i + 4u] = keep(from_bits(select(above.b[i], next_border.b[i], lane == 0u)), continues);
#end
            // The next step's word loads while this one computes.
            next_word = words[my_words + min(step + 1u, job.steps - 1u) * GROUPS] * u32(step + 1u < job.steps);

            // A target's last word ends in separators, which leaves the last value free to carry
            // the best of the rows above.
            let ends = (word & END) != 0u;
            let best_above = values[BORDER - 1u];
            values[BORDER - 1u] = select(values[BORDER - 1u], ZERO, ends);
            best = select(best, ZERO, (word & RESTART) != 0u);

            let codes = (vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(31u);
            values = sweep(values, codes * (QUADS * LANES) + lane, ends);

            let total = higher(keep(best, counts), best_above);
            values[BORDER - 1u] = select(values[BORDER - 1u], total, ends);
            best = select(best, ZERO, ends);
#unroll i 4
            edge.a[i] = to_bits(values[i]);
            edge.b[i] = to_bits(values[i + 4u]);
#end
            // Every lane loads it, which costs less than a branch.
            next_border = to_edge(border[my_border + min(time + 1u, job.steps - 1u) * read_stride]);
            if step < border_writes { border[my_border + step * GROUPS] = to_border(edge); }
            if ends && reports {
                let length_class = ((word >> 21u) & 7u) | ((word >> 26u) & 56u);
                report(queries.x, place, length_class, halves_of(total).x);
                report(queries.y, place, length_class, halves_of(total).y);
                place++;
            }
        }
#if F16
        // The host has made sure that values cannot grow from the cap to the end of their range
        // within one period.
        let cap = ZERO + splat(params.limit);
        cap_state(cap);
#unroll i 4
        edge.a[i] = lower(edge.a[i], cap);
        edge.b[i] = lower(edge.b[i], cap);
#end
#end
    }
}

// Workgroups draw jobs until none is left, so that each needs only one border of its own.
@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(workgroup_id) workgroup: vec3<u32>) {
    let thread = thread_of(invocation);
    for (var taken = 0u; taken < params.quota; taken++) {
        if thread == 0u { taken_job = atomicAdd(&next_job, 1u); }
        let number = workgroupUniformLoad(&taken_job);
        if number >= params.jobs { break; }
        let job = jobs[number];
        for (var tile = 0u; tile < job.tiles; tile++) {
            load_profile(job.first_tile + tile, thread);
            workgroupBarrier();
            run_tile(job, tile, thread, workgroup.x);
            storageBarrier();
            workgroupBarrier();
        }
    }
}
