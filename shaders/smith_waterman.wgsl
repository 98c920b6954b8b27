// Gotoh's recurrence for local alignment with affine gaps:
//
//   H = max(diagonal H + score, E, F)
//   E of the next column = max(0, E - extend, H - open - extend), and F of the next row alike
//
// The shader that sweeps defines `quad_scores` and `visit`. Global and semi-global alignments start
// from borders so high that no value comes down to 0.

// H in the last column, and E in the next.
var<private> left_h: array<Score, 4u * QUADS>;
var<private> left_e: array<Score, 4u * QUADS>;
// H above and before the lane's first cell.
var<private> corner: Score;

fn start_tile() {
#unroll quad QUADS
#unroll i 4
    left_h[4u * quad + i] = ZERO;
    left_e[4u * quad + i] = ZERO;
#end
#end
    corner = ZERO;
}

fn cap_state(cap: Score) {
#unroll quad QUADS
#unroll i 4
    left_h[4u * quad + i] = lower(left_h[4u * quad + i], cap);
    left_e[4u * quad + i] = lower(left_e[4u * quad + i], cap);
#end
#end
    corner = lower(corner, cap);
}

// Takes H of the row above and F of the lane's first row, and returns the same for the next lane.
fn sweep(above: array<Score, 8>, columns: vec4<u32>, ends: bool) -> array<Score, 8> {
    let open = toll_of(params.open + params.extend);
    let extend = splat(-params.extend);
    // No gap leaves the first of the two separators that end a target, which clears the second.
    let opens = array(open, open, select(open, toll_of(-FLOOR), ends), open);
    let extends_ = array(extend, extend, select(extend, splat(FLOOR), ends), extend);
    var values = above;
    var before = corner;
    corner = values[3];
#unroll quad QUADS
    let scores = quad_scores(columns, quad);
#unroll i 4
    const row = 4u * quad + i;
    var diagonal = before;
    var e = left_e[row];
    before = left_h[row];
#unroll column 4
    let f = values[column + 4u];
    let paired = diagonal + from_bits(scores[column][i]);
    let h = higher(higher(paired, f), e);
    let opened = pay(h, opens[column]);
    visit(row, column, h, paired, e, f, opened);
    e = higher(e + extends_[column], opened);
    diagonal = values[column];
    values[column] = h;
    values[column + 4u] = higher(f + extend, opened);
#end
    left_h[row] = values[3];
    left_e[row] = e;
#end
#end
    return values;
}
