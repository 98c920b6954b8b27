// An append buffer, for results whose number is not known beforehand. The shader defines the
// struct `Item` and binds `appended`. The count goes on past the capacity, so that the host sees
// an overflow and runs the dispatch again with room for everything.

struct Appended {
    count: atomic<u32>,
    capacity: u32,
    items: array<Item>,
}

fn append(item: Item) {
    let slot = atomicAdd(&appended.count, 1u);
    if slot < appended.capacity {
        appended.items[slot] = item;
    }
}
