// Plan7's recurrence, row by row: the Viterbi and MSV filters in integers, or with FORWARD the
// Forward filter in floats. src/kernel/profile/plan7/steps.rs has the recurrence and its weights.
//
// A group of threads takes one sequence. Each thread keeps a block of states and their transitions
// in registers, and works out the block's delete chain as if nothing came in. A scan over the
// group then carries chains across blocks, while the same exchanges sum the row for the J state.

const DEPTH = 4u * QUADS;
// Where the parts of a profile's table begin, in quads for each lane.
const SPANS = 9u * QUADS;
const EMISSIONS = SPANS + 2u;

#if FORWARD
alias Weight = f32;
const ZERO: Weight = 0.0;
// Odds this high pass any threshold. They are kept as the result, and what follows may overflow.
const ENOUGH: Weight = 1e12;
fn plus(a: Weight, b: Weight) -> Weight { return a + b; }
fn times(a: Weight, b: Weight) -> Weight { return a * b; }
fn times_plus(a: Weight, b: Weight, c: Weight) -> Weight { return fma(a, b, c); }
fn staying(leave: Weight) -> Weight { return 1.0 - leave; }
// The whole sequence's score, in 500ths of a bit.
fn raw_score(j: Weight, exit: Weight, leave: Weight) -> i32 {
    return i32(round(500.0 * log2(clamp(j * leave, 1e-30, 1e30))));
}
#else
alias Weight = i32;
const ZERO: Weight = -1000000;
const ENOUGH: Weight = 32767;
fn plus(a: Weight, b: Weight) -> Weight { return max(a, b); }
fn times(a: Weight, b: Weight) -> Weight { return a + b; }
fn times_plus(a: Weight, b: Weight, c: Weight) -> Weight { return max(a + b, c); }
fn staying(leave: Weight) -> Weight { return 0; }
// The best match state.
fn raw_score(j: Weight, exit: Weight, leave: Weight) -> i32 { return j - exit; }
#end
alias Block = array<vec4<Weight>, QUADS>;

struct Task { table: u32, lanes: u32, first_job: u32, job_count: u32, rows: u32, start: Weight, exit: Weight }
struct Job { word: u32, length: u32, leave: Weight, place: u32 }

@group(0) @binding(0) var<storage, read> tasks: array<Task>;
@group(0) @binding(1) var<storage, read> jobs: array<Job>;
@group(0) @binding(2) var<storage, read> codes: array<u32>;
@group(0) @binding(3) var<storage, read> tables: array<vec4<Weight>>;
@group(0) @binding(4) var<storage, read_write> scores: array<i32>;

// This lane's part of the table, from quad `first` on.
fn block_at(table: u32, lanes: u32, first: u32) -> Block {
    var block: Block;
    #unroll quad QUADS
    block[quad] = tables[table + (first + quad) * lanes];
    #end
    return block;
}

// Past its end, a sequence repeats its first separator.
fn code_at(job: Job, row: u32) -> u32 {
    let at = min(row, job.length);
    return (codes[job.word + at / 4u] >> (at % 4u * 8u)) & 255u;
}

fn exchange_weights(address: u32, values: vec2<Weight>, senders: vec2<u32>) -> vec2<Weight> {
    return bitcast<vec2<Weight>>(exchange(address, bitcast<vec2<u32>>(values), senders));
}

fn from_lane_before(address: u32, lanes: u32, value: Weight) -> Weight {
    let taken = exchange_weights(address, vec2(value), vec2(address_before(address, 1u, lanes))).x;
    return select(taken, ZERO, (address & (lanes - 1u)) == 0u);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, invocation: Invocation) {
    let task = tasks[workgroup.x];
    let lanes = task.lanes;
    let address = invocation.index;
    let lane = address & (lanes - 1u);
    let group = thread_of(invocation) / lanes;
    let job = jobs[task.first_job + min(group, task.job_count - 1u)];

    let table = task.table + lane;
    let entry = block_at(table, lanes, 0u);
    let carried = block_at(table, lanes, QUADS);
    let match_match = block_at(table, lanes, 2u * QUADS);
    let delete_match = block_at(table, lanes, 3u * QUADS);
    let match_insert = block_at(table, lanes, 4u * QUADS);
    let insert_insert = block_at(table, lanes, 5u * QUADS);
    let match_delete = block_at(table, lanes, 6u * QUADS);
    let delete_delete = block_at(table, lanes, 7u * QUADS);
    let exit = block_at(table, lanes, 8u * QUADS);
    let spans = array(tables[table + SPANS * lanes], tables[table + (SPANS + 1u) * lanes]);

    var onward: Block;
    var insert: Block;
    #unroll quad QUADS
    onward[quad] = vec4(ZERO);
    insert[quad] = vec4(ZERO);
    #end
    var n = task.start;
    var j = ZERO;
    var result = ZERO;
    var carry = ZERO;
    var diagonal = ZERO;
    // Reads run ahead of their use, so that their latency overlaps with the exchanges'.
    var emissions = block_at(table, lanes, EMISSIONS + code_at(job, 0u) * QUADS);

    for (var row = 0u; row < task.rows; row++) {
        let next_code = code_at(job, row + 1u);
        let begin = times(plus(n, j), job.leave);
        var deleted = ZERO;
        var end = ZERO;
        #unroll quad QUADS
        #unroll i 4
        let matched = times(times_plus(begin, entry[quad][i], diagonal), emissions[quad][i]);
        let inserted = insert[quad][i];
        #if FORWARD
        end = times_plus(matched, exit[quad][i], end);
        #else
        end = plus(matched, end);
        #end
        diagonal = times_plus(carry, carried[quad][i], onward[quad][i]);
        onward[quad][i] = times_plus(deleted, delete_match[quad][i], times_plus(matched, match_match[quad][i], inserted));
        insert[quad][i] = times_plus(matched, match_insert[quad][i], times(inserted, insert_insert[quad][i]));
        deleted = times_plus(deleted, delete_delete[quad][i], times(matched, match_delete[quad][i]));
        #end
        #end
        emissions = block_at(table, lanes, EMISSIONS + next_code * QUADS);

        #unroll step SCAN_STEPS
        const distance = 1u << step;
        if distance < lanes {
            let senders = vec2(address_before(address, distance, lanes), address ^ distance);
            let taken = exchange_weights(address, vec2(deleted, end), senders);
            deleted = select(deleted, times_plus(taken.x, spans[step / 4u][step % 4u], deleted), lane >= distance);
            end = plus(end, taken.y);
        }
        #end
        carry = from_lane_before(address, lanes, deleted);
        diagonal = from_lane_before(address, lanes, times_plus(carry, carried[QUADS - 1u][3], onward[QUADS - 1u][3]));

        // The C state always equals J, since a domain is as likely to be the last as not.
        n = times(n, staying(job.leave));
        j = times_plus(end, task.exit, times(j, staying(job.leave)));
        result = select(result, j, row < job.length && result < ENOUGH);
    }
    if lane == 0u && group < task.job_count {
        scores[job.place] = raw_score(result, task.exit, job.leave);
    }
}
