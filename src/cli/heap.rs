//! Keeps glibc's allocator from holding more memory than the program uses. Other allocators are
//! left as they are, and so is that of a program that embeds the library.

#![cfg_attr(
    all(target_os = "linux", target_env = "gnu"),
    expect(unsafe_code, reason = "the allocator has no safe interface")
)]

/// Glibc gives each thread a heap of its own, which stays as large as the most that it has held.
/// Our threads take turns at the same work, so that would double the memory and gain no speed.
/// A variable could say the same, but children would inherit it.
pub fn share_among_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and no other thread has started yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// A long run leaves many gaps, which are too small for what comes next and still take memory.
pub fn release_unused() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks the heap like any allocation.
    unsafe {
        libc::malloc_trim(0);
    }
}
