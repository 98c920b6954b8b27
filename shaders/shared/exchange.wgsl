// Passes values between any two threads of a group: a run of threads whose size is a power of two.
// With SUBGROUPS a group must fit in a subgroup. Without, it can be all THREADS of the workgroup,
// and they must all call `exchange` together.
// A thread's address is its `Invocation.index`. Within a group, addresses rise as thread numbers do.

#if SUBGROUPS
// Offers two values, and returns x from the first sender and y from the second.
fn exchange(address: u32, values: vec2<u32>, senders: vec2<u32>) -> vec2<u32> {
    return vec2(subgroupShuffle(values.x, senders.x), subgroupShuffle(values.y, senders.y));
}
#else
var<workgroup> offered: array<vec2<u32>, THREADS>;

fn exchange(address: u32, values: vec2<u32>, senders: vec2<u32>) -> vec2<u32> {
    offered[address] = values;
    workgroupBarrier();
    let taken = vec2(offered[senders.x].x, offered[senders.y].y);
    workgroupBarrier();
    return taken;
}
#end

// The address that is `distance` lower in a group of `lanes`, which wraps around.
fn address_before(address: u32, distance: u32, lanes: u32) -> u32 {
    return (address & ~(lanes - 1u)) | ((address - distance) & (lanes - 1u));
}
