// Gotoh's recurrence for local alignment with affine gaps, for wavefront.wgsl:
//
//   H = max(diagonal H + score, E, F)
//   E of the next column = max(0, E - extend, H - open - extend), and F of the next row alike

// H in the last column, and E in the next.
var<private> left_h: array<Score, 4u * QUADS>;
var<private> left_e: array<Score, 4u * QUADS>;
// H above and before the lane's first cell.
var<private> corner: Score;

fn start_tile() {
    left_h = array<Score, 4u * QUADS>();
    left_e = array<Score, 4u * QUADS>();
    corner = Score();
}

// Takes H of the row above and F of the lane's first row, and returns the same for the next lane.
fn sweep(above: array<Score, 8>, columns: vec4<u32>, ends: bool) -> array<Score, 8> {
    let open = splat(-params.open - params.extend);
    let extend = splat(-params.extend);
    // No gap leaves the first of the two separators that end a target, which clears the second.
    let opens = array(open, open, select(open, splat(FLOOR), ends), open);
    let extends_ = array(extend, extend, select(extend, splat(FLOOR), ends), extend);
    var values = above;
    var before = corner;
    corner = values[3];
#unroll quad QUADS
    let scores = array(
        profile[columns.x + quad * LANES],
        profile[columns.y + quad * LANES],
        profile[columns.z + quad * LANES],
        profile[columns.w + quad * LANES],
    );
#unroll i 4
    const row = 4u * quad + i;
    var diagonal = before;
    var e = left_e[row];
    before = left_h[row];
#unroll column 4
    let f = values[column + 4u];
    let h = max(max(diagonal + from_bits(scores[column][i]), f), e);
    let opened = max(h + opens[column], Score());
    best = max(best, h);
    e = max(e + extends_[column], opened);
    diagonal = values[column];
    values[column] = h;
    values[column + 4u] = max(f + extend, opened);
#end
    left_h[row] = values[3];
    left_e[row] = e;
#end
#end
    return values;
}
