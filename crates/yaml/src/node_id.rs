//! The numbers by which findings and side tables refer to the nodes of a tree.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

/// Names one node. No other node of the process ever has that number, not even a copy of this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u64);

/// The number of ids that a thread takes at once. An atomic step for each node would slow parsing
/// down.
const BLOCK: u64 = 1 << 20;

/// The first block is left out, which keeps 0 for `NodeId::ABSENT`.
static NEXT_BLOCK: AtomicU64 = AtomicU64::new(BLOCK);

thread_local! {
    static NEXT_ID: Cell<u64> = const { Cell::new(0) };
}

impl NodeId {
    pub(crate) const ABSENT: Self = Self(0);

    #[inline]
    pub(crate) fn next() -> Self {
        let mut id = NEXT_ID.get();
        if id.is_multiple_of(BLOCK) {
            id = NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed);
        }
        NEXT_ID.set(id + 1);
        Self(id)
    }
}
