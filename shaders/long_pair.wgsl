// Sweeps one long pair with the whole GPU, and saves the borders of a grid of tiles.
//
// A workgroup holds a band of rows, ROWS a lane, and each lane runs one step of 4 columns behind
// the lane above it. A dispatch is one round: every band goes on by ROUND_STEPS steps. Each band
// runs so far behind the band above that it reads only what earlier rounds wrote. Lanes keep their
// state in buffers between rounds, so the wavefront fills and drains only once.

const LAG = ROUND_STEPS + THREADS;

struct Params {
    rows: u32,
    columns: u32,
    open: i32,
    extend: i32,
    ends: u32,
    first_band: u32,
    first_round: u32,
    tile_rows: u32,
    tile_columns: u32,
    tiles_across: u32,
}

// What a lane carries from round to round, beside `lefts`.
struct Carry {
    edge: Edge,
    corner: i32,
    // The best end so far: the lane's last row, the first column with the score, and the score.
    rows: u32,
    columns: u32,
    score: i32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> matrix: array<i32>;
@group(0) @binding(2) var<storage> query_words: array<u32>;
@group(0) @binding(3) var<storage> target_words: array<u32>;
// H and E for two rows, and H and F for two columns. Both begin as the block's borders.
@group(0) @binding(4) var<storage, read_write> lefts: array<vec4<i32>>;
@group(0) @binding(5) var<storage, read_write> tops: array<vec4<u32>>;
@group(0) @binding(6) var<storage, read_write> carries: array<Carry>;
// For each workgroup, the rounds since `first_round`. So many rounds need only one set of bindings.
@group(0) @binding(7) var<storage, read_write> rounds: array<u32>;
// For each tile: its corner, its top and its left side.
@group(0) @binding(8) var<storage, read_write> tiles: array<vec2<i32>>;

var<workgroup> shared_round: u32;
// The best end in each of the steps' four columns.
var<private> bests: vec4<i32>;

fn visit(row: u32, column: u32, h: Score, paired: Score, e: Score, f: Score, opened: Score) {
#if LOCAL
    // A local alignment ends in a pair of residues. Cells past the sequences' ends score too low.
    bests[column] = max(bests[column], paired);
#else
    bests[column] = max(bests[column], select(0, h, may_end(row, column)));
#end
}

fn top_at(step: u32) -> Edge {
    let first = tops[2u * step];
    let second = tops[2u * step + 1u];
    return Edge(vec4(first.xz, second.xz), vec4(first.yw, second.yw));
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

@compute @workgroup_size(THREADS)
fn main(invocation: Invocation, @builtin(workgroup_id) workgroup: vec3<u32>) {
    let thread = thread_of(invocation);
    if thread == 0u {
        shared_round = params.first_round + rounds[workgroup.x];
        rounds[workgroup.x] += 1u;
    }
    let band = params.first_band + workgroup.x;
    let begin = i32(workgroupUniformLoad(&shared_round) * ROUND_STEPS - band * LAG);
    let steps = (params.columns + 3u) / 4u;
    let first_time = max(begin, 0);
    let end_time = min(begin + i32(ROUND_STEPS), i32(steps + THREADS - 1u));
    if first_time >= end_time { return; }

    load_table(thread);
    let lane = band * THREADS + thread;
    let first_row = lane * ROWS;
    var carry = carries[lane];
    corner = carry.corner;
    set_ends(first_row, params.rows);
#unroll quad QUADS
    set_rows(quad, query_words[lane * QUADS + quad]);
#unroll pair 2
    const row = 4u * quad + 2u * pair;
    let both = lefts[(first_row + row) / 2u];
    left_h[row] = both.x;
    left_e[row] = both.y;
    left_h[row + 1u] = both.z;
    left_e[row + 1u] = both.w;
#end
#end

    // Wraps around before the lane's first step.
    var step = u32(first_time) - thread;
    let my_steps = select(0u, steps, first_row < params.rows);
    let begins_tiles = first_row % params.tile_rows == 0u;
    let tile_steps = params.tile_columns / 4u;
    var next_tile = (u32(max(i32(step), 0)) + tile_steps - 1u) / tile_steps * tile_steps;
    var next_word = 0u;
    var next_top = Edge();
    if step < steps {
        next_word = target_words[step];
        if thread == 0u { next_top = top_at(step); }
    }

    for (var time = first_time; time < end_time; time++) {
        let word = next_word;
        var above = from_previous_lane(thread, carry.edge);
        if thread == 0u { above = next_top; }
        // Loads for the next step overlap with this one's arithmetic.
        if step + 1u < steps {
            next_word = target_words[step + 1u];
            if thread == 0u { next_top = top_at(step + 1u); }
        }
        if step < my_steps {
            if begins_tiles { save_top(first_row, 4u * step, above); }
            if step == next_tile {
                save_left(first_row, 4u * step);
                next_tile += tile_steps;
            }
            set_step(step, params.columns);
            carry.edge = edge_of(sweep(values_of(above), codes_of(word), false));
            if thread == THREADS - 1u {
                let edge = carry.edge;
                tops[2u * step] = vec4(edge.a.x, edge.b.x, edge.a.y, edge.b.y);
                tops[2u * step + 1u] = vec4(edge.a.z, edge.b.z, edge.a.w, edge.b.w);
            }
            let score = max(max(bests.x, bests.y), max(bests.z, bests.w));
            if score > carry.score {
                let column = select(select(select(4u, 3u, bests.z == score), 2u, bests.y == score), 1u, bests.x == score);
                carry.columns = 4u * step + column;
                carry.score = score;
            }
        }
        step++;
    }

    carry.corner = corner;
    carries[lane] = carry;
#unroll quad QUADS
#unroll pair 2
    const row = 4u * quad + 2u * pair;
    lefts[(first_row + row) / 2u] = vec4(left_h[row], left_e[row], left_h[row + 1u], left_e[row + 1u]);
#end
#end
}
