// Passes values down a group of LANES neighbouring lanes, in a workgroup of THREADS invocations. With
// SUBGROUPS, the host has made sure that a subgroup holds whole groups.

// What one lane hands to the next.
struct Edge {
    a: vec4<u32>,
    b: vec4<u32>,
}

#if SUBGROUPS
// The edge of thread - 1, or for the first lane of a group some other thread's. Every thread
// must call this.
fn from_previous_lane(thread: u32, edge: Edge) -> Edge {
    let lane = (thread & (subgroup_size - 1u)) - u32(thread % LANES > 0u);
    return Edge(subgroupShuffle(edge.a, lane), subgroupShuffle(edge.b, lane));
}
#else
var<workgroup> exchange: array<Edge, THREADS>;

fn from_previous_lane(thread: u32, edge: Edge) -> Edge {
    workgroupBarrier();
    exchange[thread] = edge;
    workgroupBarrier();
    return exchange[max(thread, 1u) - 1u];
}
#end
