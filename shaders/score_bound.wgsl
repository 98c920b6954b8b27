// An upper bound on the Smith-Waterman score, for wavefront.wgsl. One gap state `z` serves a
// block of 2 x 2 cells. In `h01` the first digit is the row in the block and the second the column.

struct Block {
    z: Score,
    h01: Score,
    h10: Score,
    h11: Score,
}

// The last block of each pair of rows. Its `h10` is never read.
var<private> lefts: array<Block, 2u * QUADS>;
// `h11` of the block above and before the lane's first.
var<private> corner: Score;

fn start_tile() {
    lefts = array<Block, 2u * QUADS>();
    corner = Score();
}

// `scores` are those of cells 00, 10, 01 and 11. Looking at `gap` in every second row of blocks
// sees every `z` once.
fn next_block(left: Block, up: Block, diagonal: Score, scores: vec4<u32>, decay: Score, looks: bool) -> Block {
    let gap = max(left.z, up.z);
    if looks { best = max(best, gap); }
    let g = max(gap + decay, Score());
    let m00 = diagonal + from_bits(scores.x);
    let m10 = left.h01 + from_bits(scores.y);
    let m01 = up.h10 + from_bits(scores.z);
    let m11 = max(m00, g) + from_bits(scores.w);
    let z = max(g, max(max(m00, m10), max(m01, m11)) + splat(params.extend - params.open));
    return Block(z, max(m01, z), max(m10, z), max(m11, z));
}

// Takes `z`, `h10` and `h11` of the two blocks above, and returns those of the lane's last two.
fn sweep(above: array<Score, 8>, columns: vec4<u32>, ends: bool) -> array<Score, 8> {
    let decay = splat(-2 * params.extend);
    let last_decay = choose(decay, splat(FLOOR), ends);
    var first = Block(above[0], Score(), above[1], above[2]);
    var second = Block(above[3], Score(), above[4], above[5]);
    var diagonal = corner;
    corner = second.h11;
#unroll quad QUADS
    let s0 = profile[columns.x + quad * LANES];
    let s1 = profile[columns.y + quad * LANES];
    let s2 = profile[columns.z + quad * LANES];
    let s3 = profile[columns.w + quad * LANES];
#unroll pair 2
    const top = 2u * pair;
    let left = lefts[2u * quad + pair];
    let block = next_block(left, first, diagonal, vec4(s0[top], s0[top + 1u], s1[top], s1[top + 1u]), decay, pair == 1u);
    second = next_block(block, second, first.h11, vec4(s2[top], s2[top + 1u], s3[top], s3[top + 1u]), last_decay, pair == 1u);
    first = block;
    diagonal = left.h11;
    lefts[2u * quad + pair] = second;
#end
#end
    return array(first.z, first.h10, first.h11, second.z, second.h10, second.h11, Score(), Score());
}
