// An upper bound on the Smith-Waterman score, for wavefront.wgsl. One gap state `z` serves a
// block of 2 x 2 cells. In `h01` the first digit is the row in the block and the second the column.
// The gap costs OPENING and DECAY are constants, which spares the loop some registers.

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
#unroll quad QUADS
#unroll pair 2
    lefts[2u * quad + pair] = Block(ZERO, ZERO, ZERO, ZERO);
#end
#end
    corner = ZERO;
}

fn cap_state(cap: Score) {
#unroll quad QUADS
#unroll pair 2
    let left = lefts[2u * quad + pair];
    lefts[2u * quad + pair] = Block(lower(left.z, cap), lower(left.h01, cap), ZERO, lower(left.h11, cap));
#end
#end
    corner = lower(corner, cap);
}

// `scores` are those of cells 00, 10, 01 and 11. Looking at `gap` in every second row of blocks
// sees every `z` once.
fn next_block(left: Block, up: Block, diagonal: Score, scores: vec4<u32>, decay: Score, looks: bool) -> Block {
    let gap = higher(left.z, up.z);
    if looks { best = higher(best, gap); }
    let g = pay(gap, decay);
    let m00 = diagonal + from_bits(scores.x);
    let m10 = left.h01 + from_bits(scores.y);
    let m01 = up.h10 + from_bits(scores.z);
    let m11 = higher(m00, g) + from_bits(scores.w);
    let opening = splat(-i32(OPENING));
    let early = higher(g, higher(m00, m10) + opening);
    let z = higher(early, higher(m01, m11) + opening);
    return Block(z, higher(m01, early), higher(m10, early), higher(m11, z));
}

// Takes `z`, `h10` and `h11` of the two blocks above, and returns those of the lane's last two.
fn sweep(above: array<Score, 8>, columns: vec4<u32>, ends: bool) -> array<Score, 8> {
    let decay = toll_of(i32(DECAY));
    let last_decay = select(decay, toll_of(-FLOOR), ends);
    var first = Block(above[0], ZERO, above[1], above[2]);
    var second = Block(above[3], ZERO, above[4], above[5]);
    var diagonal = corner;
    corner = second.h11;
#unroll quad QUADS
    let s = quad_scores(columns, quad);
#unroll pair 2
    const top = 2u * pair;
    let left = lefts[2u * quad + pair];
    let block = next_block(left, first, diagonal, vec4(s[0][top], s[0][top + 1u], s[1][top], s[1][top + 1u]), decay, pair == 1u);
    second = next_block(block, second, first.h11, vec4(s[2][top], s[2][top + 1u], s[3][top], s[3][top + 1u]), last_decay, pair == 1u);
    first = block;
    diagonal = left.h11;
    lefts[2u * quad + pair] = second;
#end
#end
    return array(first.z, first.h10, first.h11, second.z, second.h10, second.h11, ZERO, ZERO);
}
