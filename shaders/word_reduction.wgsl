// Reports the pairs whose best segment reaches their cut-off. A workgroup takes one query, and
// ends with a checksum of what it reported, so that the host sees any loss.

struct Item {
    query: u32,
    // CHECKSUM marks the checksum.
    record: u32,
    score: i32,
}

struct Record {
    first_group: u32,
    cutoff: i32,
}

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage, read> records: array<Record>;
// A pair's cut-off is the sum of its query's and its record's.
@group(0) @binding(2) var<storage, read> cutoffs: array<i32>;
@group(0) @binding(3) var<storage, read> best: array<i32>;
@group(0) @binding(4) var<storage, read_write> appended: Appended;

const THREADS = 256u;

var<workgroup> checksum: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let query = workgroup.x;
    if thread == 0u {
        atomicStore(&checksum, 0u);
    }
    workgroupBarrier();
    for (var record = thread; record < count; record += THREADS) {
        let score = best[query * count + record];
        if score > 0 && score >= cutoffs[query] + records[record].cutoff {
            append(Item(query, record, score));
            atomicAdd(&checksum, record + 2u * u32(score));
        }
    }
    workgroupBarrier();
    if thread == 0u {
        append(Item(query, CHECKSUM, bitcast<i32>(atomicLoad(&checksum))));
    }
}
