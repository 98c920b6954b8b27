// Passes values down a group of neighbouring lanes, in a workgroup of THREADS invocations. With
// SUBGROUPS, the host has made sure that a subgroup holds whole groups.

struct Invocation {
#if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(subgroup_invocation_id) index: u32,
#else
    @builtin(local_invocation_index) index: u32,
#end
}

// What one lane hands to the next.
struct Edge {
    a: vec4<u32>,
    b: vec4<u32>,
}

#if SUBGROUPS
// WGSL does not say which local invocations share a subgroup, so threads are numbered by subgroup.
fn thread_of(invocation: Invocation) -> u32 {
    return invocation.subgroup * invocation.size + invocation.index;
}

// The edge of thread - 1. The first lane of a group must ignore it. Every thread must call this.
fn from_previous_lane(thread: u32, edge: Edge) -> Edge {
    return Edge(subgroupShuffleUp(edge.a, 1u), subgroupShuffleUp(edge.b, 1u));
}
#else
var<workgroup> exchange: array<Edge, THREADS>;

fn thread_of(invocation: Invocation) -> u32 {
    return invocation.index;
}

fn from_previous_lane(thread: u32, edge: Edge) -> Edge {
    workgroupBarrier();
    exchange[thread] = edge;
    workgroupBarrier();
    return exchange[max(thread, 1u) - 1u];
}
#end
