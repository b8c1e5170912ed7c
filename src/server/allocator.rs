//! Makes glibc's allocator keep memory from one review for the next, and give it back after a flood.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    pub const M_TRIM_THRESHOLD: c_int = -1;
    pub const M_MMAP_THRESHOLD: c_int = -3;
    pub const M_ARENA_MAX: c_int = -8;

    #[expect(unsafe_code, reason = "both take only numbers, and lock the allocator themselves")]
    unsafe extern "C" {
        pub safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        pub safe fn malloc_trim(spare_bytes: usize) -> c_int;
    }
}

/// To be called before there are threads.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // Below these, freed memory is not returned at once, only to be faulted in for the next review.
        glibc::mallopt(glibc::M_MMAP_THRESHOLD, 32 << 20);
        glibc::mallopt(glibc::M_TRIM_THRESHOLD, 64 << 20);
        // With an arena for each thread, each would keep its own peak.
        glibc::mallopt(glibc::M_ARENA_MAX, 1);
    }
}

/// Never returns.
pub async fn return_free_memory() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        glibc::malloc_trim(0);
    }
}
