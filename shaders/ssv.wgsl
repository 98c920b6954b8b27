// The SSV filter: H(i, k) = max(0, H(i-1, k-1) + emission(k, residue i)), in thirds of a bit.
//
// A workgroup holds one tile of profiles, and each group of LANES threads runs one slice of the
// targets past it. A thread keeps two blocks of states, one in each half of its pairs. All
// states advance together, so only a block's last state crosses to the next block. At the end of
// a sequence each block reports its own best score, if that is enough for its profile.

const DEPTH = 4u * QUADS;
const ROW = QUADS * LANES;
const CEILING = 128;
const SILENT = 0xffffffffu;

struct Params { tiles: u32, slice_count: u32, slice_words: u32, end_word: u32 }
struct Slice { word: u32, record: u32 }
// A share of the scores that a segment needs, in 256ths.
struct Need { alone: i32, chained: i32 }
struct Owner { model: u32, need: Need }
struct Item { record: u32, model_and_score: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> codes: array<u32>;
@group(0) @binding(2) var<storage, read> record_needs: array<Need>;
@group(0) @binding(3) var<storage, read> slices: array<Slice>;
// Pairs of f16, by tile, code, quad and lane: neighbouring lanes read different banks.
@group(0) @binding(4) var<storage, read> tables: array<vec4<u32>>;
@group(0) @binding(5) var<storage, read> owners: array<Owner>;
@group(0) @binding(6) var<storage, read_write> appended: Appended;

var<workgroup> table: array<vec4<u32>, SYMBOLS * ROW>;

// Scores are exact in f16 up to 2048, and any score past CEILING is as good as another.
#if F16
alias Pair = vec2<f16>;
fn unpack(bits: u32) -> Pair { return bitcast<Pair>(bits); }
fn pack(pair: Pair) -> u32 { return bitcast<u32>(pair); }
#else
alias Pair = vec2<f32>;
fn unpack(bits: u32) -> Pair { return unpack2x16float(bits); }
fn pack(pair: Pair) -> u32 { return pack2x16float(pair); }
#end

fn report(owner: Owner, record: u32, best: f32) {
    let need = record_needs[record];
    let threshold = min(owner.need.alone + need.alone, owner.need.chained + need.chained) >> 8u;
    let score = min(i32(best), CEILING);
    if owner.model != SILENT && score >= min(threshold, CEILING) {
        append(Item(record, (owner.model << 8u) | u32(score)));
    }
}

// Past the last target there are only separators.
fn word_at(at: u32) -> u32 {
    return select(0u, codes[min(at, params.end_word - 1u)], at < params.end_word);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, invocation: Invocation) {
    let thread = thread_of(invocation);
    let address = invocation.index;
    let lane = thread % LANES;
    let neighbour = address_before(address, 1u, LANES);
    let tile = workgroup.x % params.tiles;
    for (var i = thread; i < SYMBOLS * ROW; i += THREADS) {
        table[i] = tables[tile * SYMBOLS * ROW + i];
    }
    workgroupBarrier();

    let first_owner = owners[2u * (tile * LANES + lane)];
    let second_owner = owners[2u * (tile * LANES + lane) + 1u];
    let number = workgroup.x / params.tiles * (THREADS / LANES) + thread / LANES;
    let slice = slices[min(number, params.slice_count - 1u)];
    let start = select(params.end_word, slice.word, number < params.slice_count);
    var record = slice.record;
    var cells: array<Pair, DEPTH>;
    var best: array<Pair, 2>;
    var next_word = word_at(start);

    for (var step = 0u; step < params.slice_words; step++) {
        let word = next_word;
        next_word = word_at(start + step + 1u);
        #unroll residue 4
        let row = ((word >> (8u * residue)) & 255u) * ROW + lane;
        // The tile ends in walls, so what wraps around to the first lane is 0.
        let last = cells[DEPTH - 1u];
        var diagonal = Pair(unpack(exchange(address, vec2(pack(last)), vec2(neighbour)).x).y, last.x);
        #unroll quad QUADS
        let scores = table[row + quad * LANES];
        #unroll i 4
        let cell = max(diagonal + unpack(scores[i]), Pair());
        diagonal = cells[4u * quad + i];
        cells[4u * quad + i] = cell;
        best[i % 2u] = max(best[i % 2u], cell);
        #end
        #end
        #end

        // Only a record's last word ends in two separators.
        if (word < 0x10000u || step + 1u == params.slice_words) && start + step < params.end_word {
            let both = vec2<f32>(max(best[0], best[1]));
            report(first_owner, record, both.x);
            report(second_owner, record, both.y);
            best = array<Pair, 2>();
            record++;
        }
    }
}
