// A lane's rows of one pair, for smith_waterman.wgsl. No two lanes hold the same rows, so they
// look scores up in the matrix instead of a profile. The shader binds `params` and `matrix`.
//
// Private state is indexed only by constants, never by an argument, so that it stays in registers.

const ROWS = 4u * QUADS;

// The bits of `params.ends`: the cells in which an alignment may end.
const ANYWHERE = 1u;
const LAST_ROW = 2u;
const LAST_COLUMN = 4u;
const CORNER = 8u;

var<workgroup> table: array<i32, 16u * 72u>;
// Where each row's scores begin in `table`.
var<private> row_places: array<vec4<u32>, QUADS>;
// One bit for each row in which an alignment may end: in most columns, in the last column, and in
// each column of the present step.
var<private> inner_ends: u32;
var<private> final_ends: u32;
var<private> step_ends: vec4<u32>;
// The best end in each of the steps' four columns. They take turns at the front.
var<private> bests: vec4<i32>;

struct End {
    rows: u32,
    columns: u32,
    score: i32,
}

// With this spacing the 16 pairs of A, C, G and T are in different banks.
fn places_of(codes: vec4<u32>) -> vec4<u32> {
    return (codes >> vec4(1u)) * 72u + (codes & vec4(1u)) * 32u;
}

fn row_place(code: u32) -> u32 {
    return places_of(vec4(code)).x;
}

fn codes_of(word: u32) -> vec4<u32> {
    return (vec4(word) >> vec4(0u, 8u, 16u, 24u)) & vec4(31u);
}

fn load_table(thread: u32) {
    for (var i = thread; i < 32u * 32u; i += THREADS) {
        table[row_place(i / 32u) + i % 32u] = max(matrix[i], FLOOR);
    }
    workgroupBarrier();
}

// The lane's rows begin at `first`, of `rows` in all.
fn set_ends(first: u32, rows: u32) {
    let remaining = rows - min(first, rows);
    let present = select((1u << (remaining % 32u)) - 1u, 0xffffffffu, remaining >= 32u);
    let last = select(0u, present ^ (present >> 1u), remaining <= ROWS);
    inner_ends = select(0u, present, (params.ends & ANYWHERE) != 0u) | select(0u, last, (params.ends & LAST_ROW) != 0u);
    final_ends = inner_ends
        | select(0u, present, (params.ends & LAST_COLUMN) != 0u)
        | select(0u, last, (params.ends & CORNER) != 0u);
}

fn set_step(step: u32, columns: u32) {
    let reached = vec4(4u * step) + vec4(1u, 2u, 3u, 4u);
    let at_the_end = select(vec4(0u), vec4(final_ends), reached == vec4(columns));
    step_ends = select(at_the_end, vec4(inner_ends), reached < vec4(columns));
}

fn may_end(row: u32, column: u32) -> bool {
    let rows = select(step_ends.xy, step_ends.zw, column >= 2u);
    return (select(rows.x, rows.y, column % 2u == 1u) & (1u << row)) != 0u;
}

// Takes each cell of a step in turn.
fn offer_end(row: u32, column: u32, h: Score, paired: Score) {
#if LOCAL
    // A local alignment ends in a pair of residues. Cells past the sequences' ends score too low.
    bests = vec4(bests.yzw, max(bests.x, paired));
#else
    bests = vec4(bests.yzw, max(bests.x, select(0, h, may_end(row, column))));
#end
}

fn highest_of(scores: vec4<i32>) -> i32 {
    return max(max(scores.x, scores.y), max(scores.z, scores.w));
}

// The first of the best among `before` and a step's columns. The row stays as it is.
fn best_of(before: End, step: u32, scores: vec4<i32>) -> End {
    let score = highest_of(scores);
    if score <= before.score { return before; }
    let column = select(select(select(4u, 3u, scores.z == score), 2u, scores.y == score), 1u, scores.x == score);
    return End(before.rows, 4u * step + column, score);
}

fn look_up(at: vec4<u32>) -> vec4<u32> {
    return bitcast<vec4<u32>>(vec4(table[at.x], table[at.y], table[at.z], table[at.w]));
}

fn quad_scores(columns: vec4<u32>, quad: u32) -> array<vec4<u32>, 4> {
    var places = vec4(0u);
#unroll each QUADS
    places = select(places, row_places[each], each == quad);
#end
    return array(
        look_up(places + columns.x),
        look_up(places + columns.y),
        look_up(places + columns.z),
        look_up(places + columns.w),
    );
}

// The values that `sweep` takes, from those that lanes pass on, and back.
fn values_of(edge: Edge) -> array<Score, 8> {
    let h = bitcast<vec4<i32>>(edge.a);
    let f = bitcast<vec4<i32>>(edge.b);
    return array<Score, 8>(h.x, h.y, h.z, h.w, f.x, f.y, f.z, f.w);
}

fn edge_of(values: array<Score, 8>) -> Edge {
    let h = vec4(values[0], values[1], values[2], values[3]);
    let f = vec4(values[4], values[5], values[6], values[7]);
    return Edge(bitcast<vec4<u32>>(h), bitcast<vec4<u32>>(f));
}
