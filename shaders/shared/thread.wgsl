// Numbers the THREADS invocations of a workgroup so that neighbours share a subgroup.

struct Invocation {
#if SUBGROUPS
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(subgroup_invocation_id) index: u32,
#else
    @builtin(local_invocation_index) index: u32,
#end
}

#if SUBGROUPS
// The driver chooses it for each pipeline. `thread_of` sets it.
var<private> subgroup_size: u32;

// WGSL does not say which local invocations share a subgroup. Nor does it promise that subgroups are
// full: if they are not, results fail the cross-check, and the remainder keeps every index in range.
fn thread_of(invocation: Invocation) -> u32 {
    subgroup_size = invocation.size;
    return (invocation.subgroup * invocation.size + invocation.index) % THREADS;
}
#else
fn thread_of(invocation: Invocation) -> u32 {
    return invocation.index;
}
#end
