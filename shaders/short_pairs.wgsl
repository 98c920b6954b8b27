// Aligns many short pairs, each with a group of LANES lanes.
//
// The group sweeps a tile of rows at a time, each lane one step of 4 columns behind the lane above
// it, and keeps the row between two tiles. Then it sweeps the tiles that the path crosses again, last
// first, and stores four bits for each cell. Its first lane follows those bits back.

const GROUPS = THREADS / LANES;
const TILE_ROWS = LANES * ROWS;
const_assert ROWS == 8u;

// A cell's bits: H is not from the diagonal; H is not F; the next E, or F, extends a gap.
const NOT_PAIRED = 8u;
const NOT_FROM_ABOVE = 4u;
const E_GOES_ON = 2u;
const F_GOES_ON = 1u;

// What a column of an alignment holds.
const PAIR = 0u;
const QUERY_ONLY = 1u;
const TARGET_ONLY = 2u;

struct Params {
    first_job: u32,
    open: i32,
    extend: i32,
    ends: u32,
    // The cost of gaps along the borders.
    leading_open: i32,
    leading_extend: i32,
}

struct Job {
    rows: u32,
    columns: u32,
    corner: i32,
    // In `words`.
    query_word: u32,
    target_word: u32,
    // In `scratch`: the row under each tile, then the bits of one tile.
    first_scratch: u32,
    // In `paths`: the end's rows, columns and score, the path's length, then 2 bits a column.
    first_path: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> matrix: array<i32>;
@group(0) @binding(2) var<storage> jobs: array<Job>;
@group(0) @binding(3) var<storage> words: array<u32>;
@group(0) @binding(4) var<storage, read_write> scratch: array<vec4<u32>>;
@group(0) @binding(5) var<storage, read_write> paths: array<u32>;

// How far back a path is known.
struct Trace {
    // With the score that the rest must have.
    at: End,
    kind: u32,
    length: u32,
}

var<workgroup> lane_ends: array<End, THREADS>;
var<workgroup> traces: array<Trace, GROUPS>;
var<workgroup> most_steps: u32;
// Constant in each call of `sweep_tile`.
var<private> keeps_bits: bool;
// The bits of the step's cells, row by row from the highest bits down.
var<private> bits: vec4<u32>;
// The step's best end: its score, then 5 bits that fall with its column and row.
var<private> best_key: i32;

fn push_sign(word: u32, value: i32) -> u32 {
    return (word << 1u) | (u32(value) >> 31u);
}

fn visit(row: u32, column: u32, h: Score, paired: Score, e: Score, f: Score, opened: Score) {
    if !keeps_bits {
        offer_end(row, column, h, paired);
        return;
    }
    if row % 2u == 0u && column == 0u { bits = bits.yzwx; }
    let sources = push_sign(push_sign(bits.w, paired - h), f - h);
    let to_beat = opened + params.extend;
    bits.w = push_sign(push_sign(sources, to_beat - e), to_beat - f);
    best_key = max(best_key, select(0, h * 32 + i32(31u - 8u * column - row), may_end(row, column)));
}

// The higher score, or else the end that comes first in the target, and then in the query.
fn better(a: End, b: End) -> End {
    let is_earlier = b.columns < a.columns || (b.columns == a.columns && b.rows < a.rows);
    if b.score > a.score || (b.score == a.score && is_earlier) { return b; }
    return a;
}

fn steps_of(job: Job) -> u32 { return (job.columns + 3u) / 4u; }
fn tiles_of(job: Job) -> u32 { return (job.rows + TILE_ROWS - 1u) / TILE_ROWS; }
fn bottom_place(job: Job, tile: u32, step: u32) -> u32 { return job.first_scratch + 2u * (tile * steps_of(job) + step); }

// H on a border of the matrix, after `length` residues.
fn border(job: Job, length: u32) -> i32 {
    return job.corner - select(0, params.leading_open + i32(length) * params.leading_extend, length > 0u);
}

fn opened_from(h: i32) -> i32 { return max(h - params.open - params.extend, 0); }

fn top_at(job: Job, tile: u32, step: u32) -> Edge {
    if tile > 0u {
        let at = bottom_place(job, tile - 1u, step);
        return Edge(scratch[at], scratch[at + 1u]);
    }
    var values: array<Score, 8>;
#unroll i 4
    values[i] = border(job, 4u * step + i + 1u);
    values[i + 4u] = opened_from(values[i]);
#end
    return edge_of(values);
}

// What the lanes of a group store at one time is side by side.
fn bits_place(job: Job, step: u32, lane: u32) -> u32 {
    return bottom_place(job, tiles_of(job), 0u) + (step + lane) * LANES + lane;
}

// Sweeps the first `columns` of a tile, while the workgroup takes `most` steps. Returns the lane's
// best end. Its row is only that of the lane's last, unless the sweep keeps bits.
fn sweep_tile(job: Job, tile: u32, columns: u32, most: u32, thread: u32, with_bits: bool) -> End {
    let lane = thread % LANES;
    let first_row = tile * TILE_ROWS + lane * ROWS;
    let steps = select(0u, (columns + 3u) / 4u, first_row < job.rows);
    keeps_bits = with_bits;
    bests = vec4(0);
    corner = border(job, first_row);
    set_ends(first_row, job.rows);
#unroll quad QUADS
    var word = 0u;
    if first_row + 4u * quad < job.rows { word = words[job.query_word + first_row / 4u + quad]; }
    row_places[quad] = places_of(codes_of(word));
#unroll i 4
    const row = 4u * quad + i;
    left_h[row] = border(job, first_row + row + 1u);
    left_e[row] = opened_from(left_h[row]);
#end
#end
    var best = End(min(first_row + ROWS, job.rows), 0u, 0);
    var edge = Edge();
    for (var time = 0u; time < most + LANES - 1u; time++) {
        // Wraps around before the lane's first step.
        let step = time - lane;
        var above = from_previous_lane(thread, edge);
        if step < steps {
            if lane == 0u { above = top_at(job, tile, step); }
            set_step(step, job.columns);
            best_key = 0;
            edge = edge_of(sweep(values_of(above), codes_of(words[job.target_word + step]), false));
            if with_bits {
                scratch[bits_place(job, step, lane)] = bits;
                let place = 31u - u32(best_key & 31);
                best = better(best, End(first_row + place % 8u + 1u, 4u * step + place / 8u + 1u, best_key >> 5u));
            } else {
                if lane == LANES - 1u {
                    scratch[bottom_place(job, tile, step)] = edge.a;
                    scratch[bottom_place(job, tile, step) + 1u] = edge.b;
                }
                best = best_of(best, step, bests);
            }
        }
    }
    storageBarrier();
    return best;
}

// The best of the lanes' ends in the thread's group. Every thread must call this.
fn best_in_group(thread: u32, end: End) -> End {
    workgroupBarrier();
    lane_ends[thread] = end;
    workgroupBarrier();
    var best = End();
    for (var lane = 0u; lane < LANES; lane++) { best = better(best, lane_ends[thread / LANES * LANES + lane]); }
    return best;
}

// The bits of a cell in the tile that was swept last.
fn bits_at(job: Job, row: u32, column: u32) -> u32 {
    let word = scratch[bits_place(job, column / 4u, row / ROWS % LANES)][row % ROWS / 2u];
    return (word >> (28u - 16u * (row % 2u) - 4u * (column % 4u))) & 15u;
}

fn code_at(first_word: u32, i: u32) -> u32 {
    return (words[first_word + i / 4u] >> (8u * (i % 4u))) & 31u;
}

// The columns before a path that goes on, or else 0.
fn columns_before(at: End) -> u32 {
    return select(0u, at.columns, at.score > 0 && at.rows > 0u);
}

// Follows the path back to the top of the tile.
fn trace_tile(job: Job, tile: u32, start: Trace) -> Trace {
    var at = start.at;
    var kind = start.kind;
    var length = start.length;
    var packed = paths[job.first_path + 4u + length / 16u];
    while columns_before(at) > 0u && at.rows > tile * TILE_ROWS {
        let cell = bits_at(job, at.rows - 1u, at.columns - 1u);
        if (cell & select(E_GOES_ON, F_GOES_ON, kind == QUERY_ONLY)) == 0u { kind = PAIR; }
        if kind == PAIR && (cell & NOT_PAIRED) != 0u {
            kind = select(QUERY_ONLY, TARGET_ONLY, (cell & NOT_FROM_ABOVE) != 0u);
            at.score += params.open;
        }
        packed = select(packed, 0u, length % 16u == 0u) | (kind << (2u * (length % 16u)));
        paths[job.first_path + 4u + length / 16u] = packed;
        length++;
        let paired = table[row_place(code_at(job.query_word, at.rows - 1u)) + code_at(job.target_word, at.columns - 1u)];
        at.score -= select(-params.extend, paired, kind == PAIR);
        at.rows -= u32(kind != TARGET_ONLY);
        at.columns -= u32(kind != QUERY_ONLY);
    }
    paths[job.first_path + 3u] = length;
    return Trace(at, kind, length);
}

// The most steps that any group needs to sweep up to its path. Every thread must call this.
fn steps_to_paths(thread: u32) -> u32 {
    workgroupBarrier();
    if thread == 0u {
        var columns = 0u;
        for (var group = 0u; group < GROUPS; group++) { columns = max(columns, columns_before(traces[group].at)); }
        most_steps = (columns + 3u) / 4u;
    }
    return workgroupUniformLoad(&most_steps);
}

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(workgroup_id) workgroup: vec3<u32>) {
    let thread = thread_of(invocation);
    let first_job = params.first_job + workgroup.x * GROUPS;
    let own = thread / LANES;
    let job = jobs[first_job + own];
    // Lanes pass values on only where the whole workgroup does, so all go on as long as any must.
    var tiles = 0u;
    var steps = 0u;
    for (var group = 0u; group < GROUPS; group++) {
        tiles = max(tiles, tiles_of(jobs[first_job + group]));
        steps = max(steps, steps_of(jobs[first_job + group]));
    }
    load_table(thread);
    var best = End();
    for (var tile = 0u; tile < tiles; tile++) {
        best = better(best, sweep_tile(job, tile, job.columns, steps, thread, false));
    }
    best = best_in_group(thread, best);
    if thread % LANES == 0u { traces[own] = Trace(best, PAIR, 0u); }

    for (var round = 0u; round < tiles; round++) {
        let most = steps_to_paths(thread);
        if most == 0u { break; }
        var trace = traces[own];
        let columns = columns_before(trace.at);
        let tile = (max(trace.at.rows, 1u) - 1u) / TILE_ROWS;
        let end = best_in_group(thread, sweep_tile(job, tile, columns, most, thread, true));
        if thread % LANES == 0u && columns > 0u {
            if round == 0u {
                trace.at = end;
                paths[job.first_path] = end.rows;
                paths[job.first_path + 1u] = end.columns;
                paths[job.first_path + 2u] = u32(end.score);
            }
            traces[own] = trace_tile(job, tile, trace);
        }
        storageBarrier();
    }
}
