// Sweeps one long pair with the whole GPU, and saves the borders of a grid of tiles.
//
// A group of LANES lanes holds a band of rows, ROWS a lane, and each lane runs one step of 4 columns
// behind the lane above it. A dispatch is one round: every band goes on by ROUND_STEPS steps. Each
// band runs so far behind the band above that it reads only what earlier rounds wrote. Lanes keep
// their state in buffers between rounds, so the wavefront fills and drains only once. What enters
// and leaves a band in a round waits in workgroup memory, so no step waits for a buffer.
//
// In a local alignment, a workgroup skips a round if nothing that enters it can still reach the best
// score so far. It hands on zeros instead, which leaves every value on a best path as it is. Most other
// rounds cannot hold the best end, and run a copy of the loop that does not look for it.

const BANDS = THREADS / LANES;
const LAG = ROUND_STEPS + LANES;

// What a workgroup does in a round.
const SWEEP = 0u;
const SWEEP_FOR_ENDS = 1u;
const SKIP = 2u;

struct Params {
    rows: u32,
    columns: u32,
    open: i32,
    extend: i32,
    // The matrix's highest score.
    highest: i32,
    ends: u32,
    first_workgroup: u32,
    first_round: u32,
    tile_rows: u32,
    tile_columns: u32,
    tiles_across: u32,
}

// What a lane carries from round to round, beside `lefts`.
struct Carry {
    edge: Edge,
    corner: i32,
    // The first column with the highest H in the lane's share of the band's last row, and that H.
    peak_columns: u32,
    peak: i32,
    unused: array<u32, 2>,
    // The best end so far: the lane's last row, the first column with the score, and the score.
    rows: u32,
    columns: u32,
    score: i32,
}

struct Progress {
    // The best local score so far.
    best: atomic<i32>,
    // For each workgroup, the rounds since `first_round`. So many rounds need only one set of bindings.
    rounds: array<u32>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> matrix: array<i32>;
@group(0) @binding(2) var<storage> query_words: array<u32>;
@group(0) @binding(3) var<storage> target_words: array<u32>;
// H and E for two rows, and H and F for two columns. Both begin as the block's borders.
@group(0) @binding(4) var<storage, read_write> lefts: array<vec4<i32>>;
@group(0) @binding(5) var<storage, read_write> tops: array<vec4<u32>>;
@group(0) @binding(6) var<storage, read_write> carries: array<Carry>;
@group(0) @binding(7) var<storage, read_write> progress: Progress;
// For each tile: its corner, its top and its left side.
@group(0) @binding(8) var<storage, read_write> tiles: array<vec2<i32>>;

var<workgroup> shared_round: u32;
var<workgroup> best_before: i32;
var<workgroup> highest_input: atomic<i32>;
var<workgroup> shared_plan: u32;
// For each band and time of the round, what enters the first lane, and later what has left the last.
var<workgroup> edges: array<Edge, BANDS * ROUND_STEPS>;
// For each band, the target from the last lane's first step of the round on.
var<workgroup> words: array<u32, BANDS * LAG>;

// A constant in each copy of the loop.
var<private> seeks_ends: bool;

// A lane's part in a round.
struct Place {
    // Among the bands of the workgroup, and among the lanes of the band.
    band: u32,
    lane: u32,
    first_row: u32,
    // The step of the band's first lane at the round's first time. Steps before the first wrap around.
    begin: u32,
}

fn step_count() -> u32 {
    return (params.columns + 3u) / 4u;
}

fn visit(row: u32, column: u32, h: Score, paired: Score, e: Score, f: Score, opened: Score) {
    if seeks_ends { offer_end(row, column, h, paired); }
}

fn tile_at(row: u32, column: u32) -> u32 {
    let number = row / params.tile_rows * params.tiles_across + column / params.tile_columns;
    return number * (1u + params.tile_columns + params.tile_rows);
}

fn save_top(row: u32, column: u32, above: Edge) {
    let at = tile_at(row, column) + 1u + column % params.tile_columns;
#unroll i 4
    tiles[at + i] = bitcast<vec2<i32>>(vec2(above.a[i], above.b[i]));
#end
}

fn save_left(row: u32, column: u32) {
    let tile = tile_at(row, column);
    let at = tile + 1u + params.tile_columns + row % params.tile_rows;
    if row % params.tile_rows == 0u { tiles[tile] = vec2(corner, 0); }
#unroll quad QUADS
#unroll i 4
    tiles[at + 4u * quad + i] = vec2(left_h[4u * quad + i], left_e[4u * quad + i]);
#end
#end
}

// Fetches a round's input, and saves it if the band is the first of some tiles. Returns the
// highest H in the thread's share.
fn begin_round(place: Place) -> i32 {
    let first_row = place.first_row - place.lane * ROWS;
    let saves = first_row % params.tile_rows == 0u && first_row < params.rows;
    var highest = 0;
    for (var i = place.lane; i < ROUND_STEPS; i += LANES) {
        let step = place.begin + i;
        if step < step_count() {
            let first = tops[2u * step];
            let second = tops[2u * step + 1u];
            let above = Edge(vec4(first.xz, second.xz), vec4(first.yw, second.yw));
            edges[place.band * ROUND_STEPS + i] = above;
            highest = max(highest, highest_of(bitcast<vec4<i32>>(above.a)));
            if saves { save_top(first_row, 4u * step, above); }
        }
    }
    for (var i = place.lane; i < LAG; i += LANES) {
        words[place.band * LAG + i] = target_words[min(place.begin + i - (LANES - 1u), step_count() - 1u)];
    }
    return highest;
}

// `place` is that of the first thread.
fn choose_plan(place: Place, highest: i32) -> u32 {
#if LOCAL
    let columns = params.columns - min(4u * u32(max(i32(place.begin - BANDS * LAG), 0)), params.columns);
    let pairs = min(params.rows - place.first_row, columns);
    if highest + params.highest * i32(pairs) < best_before { return SKIP; }
    let holds_ends = params.ends == ANYWHERE && highest + params.highest * i32(min(pairs, 4u * LAG)) >= best_before;
#else
    let holds_ends = place.first_row + THREADS * ROWS >= params.rows || place.begin + ROUND_STEPS >= step_count();
#end
    return select(SWEEP, SWEEP_FOR_ENDS, holds_ends);
}

// `highest` is that of the thread's input.
fn plan_round(place: Place, thread: u32, highest: i32) -> u32 {
    atomicMax(&highest_input, highest);
    workgroupBarrier();
    if thread == 0u { shared_plan = choose_plan(place, atomicLoad(&highest_input)); }
    return workgroupUniformLoad(&shared_plan);
}

// Hands on the band's last row, and returns the best of `before` and the thread's share of that.
fn end_round(place: Place, before: End) -> End {
    var peak = before;
    workgroupBarrier();
    for (var i = place.lane; i < ROUND_STEPS; i += LANES) {
        let step = place.begin + i - (LANES - 1u);
        if step < step_count() {
            let edge = edges[place.band * ROUND_STEPS + i];
            tops[2u * step] = vec4(edge.a.x, edge.b.x, edge.a.y, edge.b.y);
            tops[2u * step + 1u] = vec4(edge.a.z, edge.b.z, edge.a.w, edge.b.w);
            peak = best_of(peak, step, bitcast<vec4<i32>>(edge.a));
        }
    }
    return peak;
}

// Returns the highest H among the lane's rows.
fn load_rows(first_row: u32) -> i32 {
    var highest = 0;
    set_ends(first_row, params.rows);
#unroll quad QUADS
    row_places[quad] = places_of(codes_of(query_words[first_row / 4u + quad]));
#unroll pair 2
    const row = 4u * quad + 2u * pair;
    let both = lefts[(first_row + row) / 2u];
    left_h[row] = both.x;
    left_e[row] = both.y;
    left_h[row + 1u] = both.z;
    left_e[row + 1u] = both.w;
    highest = max(highest, max(both.x, both.z));
#end
#end
    return highest;
}

fn store_rows(first_row: u32) {
#unroll quad QUADS
#unroll pair 2
    const row = 4u * quad + 2u * pair;
    lefts[(first_row + row) / 2u] = vec4(left_h[row], left_e[row], left_h[row + 1u], left_e[row + 1u]);
#end
#end
}

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(workgroup_id) workgroup: vec3<u32>) {
    let thread = thread_of(invocation);
    if thread == 0u {
        shared_round = params.first_round + progress.rounds[workgroup.x];
        progress.rounds[workgroup.x] += 1u;
        best_before = atomicLoad(&progress.best);
        atomicStore(&highest_input, 0);
    }
    let number = params.first_workgroup + workgroup.x;
    let begin = workgroupUniformLoad(&shared_round) * ROUND_STEPS - number * BANDS * LAG;
    if begin + ROUND_STEPS - 1u >= step_count() + BANDS * LAG - 2u { return; }

    let own = number * THREADS + thread;
    let place = Place(thread / LANES, thread % LANES, own * ROWS, begin - thread / LANES * LAG);
    let first_edge = place.band * ROUND_STEPS;
    var edge = carries[own].edge;
    var best = End(min(place.first_row + ROWS, params.rows), carries[own].columns, carries[own].score);
    corner = carries[own].corner;
    let highest = vec4(load_rows(place.first_row), begin_round(place), corner, highest_of(bitcast<vec4<i32>>(edge.a)));
    load_table(thread);
    let plan = plan_round(place, thread, highest_of(highest));
    if plan == SKIP {
        start_tile();
        edge = Edge();
        for (var i = place.lane; i < ROUND_STEPS; i += LANES) { edges[first_edge + i] = edge; }
    }

    let my_steps = select(0u, step_count(), place.first_row < params.rows);
    let tile_steps = params.tile_columns / 4u;
    var next_tile = (u32(max(i32(place.begin - place.lane), 0)) + tile_steps - 1u) / tile_steps * tile_steps;
#unroll copy 2
    seeks_ends = copy == SWEEP_FOR_ENDS;
    if plan == copy {
        for (var time = 0u; time < ROUND_STEPS; time++) {
            let step = place.begin + time - place.lane;
            let codes = codes_of(words[place.band * LAG + time + LANES - 1u - place.lane]);
            let top = edges[first_edge + time];
            let passed = from_previous_lane(thread, edge);
            edge = Edge(select(passed.a, top.a, place.lane == 0u), select(passed.b, top.b, place.lane == 0u));
            if step < my_steps {
                if step == next_tile {
                    save_left(place.first_row, 4u * step);
                    next_tile += tile_steps;
                }
                set_step(step, params.columns);
                edge = edge_of(sweep(values_of(edge), codes, false));
                if seeks_ends { best = best_of(best, step, bests); }
            }
            if place.lane == LANES - 1u { edges[first_edge + time] = edge; }
        }
    }
#end

    if params.ends == ANYWHERE && best.score > best_before { atomicMax(&progress.best, best.score); }
    let peak = end_round(place, End(0u, carries[own].peak_columns, carries[own].peak));
    carries[own] = Carry(edge, corner, peak.columns, peak.score, array(0u, 0u), best.rows, best.columns, best.score);
    store_rows(place.first_row);
}
