//! Counts a few thousand words, and prints how many allocations that took.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        System.alloc(layout)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        System.dealloc(pointer, layout);
    }
}

fn main() -> std::io::Result<()> {
    let mut text = String::new();
    for word in std::fs::read_to_string("data/seed.txt")?.split_whitespace() {
        text.extend((0..2_000).map(|number| format!("{word}{number} ")));
    }
    let before = ALLOCATIONS.load(Relaxed);
    let words = words::distinct(&text);
    let allocations = ALLOCATIONS.load(Relaxed) - before;
    println!("{words} words, allocations: {allocations}");
    Ok(())
}
