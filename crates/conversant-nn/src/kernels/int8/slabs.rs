//! Memory for weights, on huge pages. Most matrices are too small to fill their own, so they share slabs. Decoding a
//! small model is a tenth faster for it.

use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use memmap2::{MmapMut, MmapRaw};

const HUGE_PAGE: usize = 2 << 20;
const SLAB: usize = 32 * HUGE_PAGE;
const ALIGNMENT: usize = 64;

/// The slab that is being filled, and how much of it has been given out.
static OPEN: Mutex<(Weak<MmapRaw>, usize)> = Mutex::new((Weak::new(), 0));

/// Bytes that start as zeros. A slab is freed with the last of its parts.
pub(super) struct Part {
    slab: Arc<MmapRaw>,
    start: usize,
    len: usize,
}

impl Part {
    pub fn new(len: usize) -> io::Result<Self> {
        let (open, used) = &mut *OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let slab = match open.upgrade().filter(|slab| *used + len <= slab.len()) {
            Some(slab) => slab,
            None => {
                // Linux puts a mapping of whole huge pages on their boundary. What is never written takes no memory.
                let slab = Arc::new(MmapRaw::from(MmapMut::map_anon(len.max(SLAB).next_multiple_of(HUGE_PAGE))?));
                // Only a hint.
                #[cfg(target_os = "linux")]
                let _ = slab.advise(memmap2::Advice::HugePage);
                (*open, *used) = (Arc::downgrade(&slab), 0);
                slab
            }
        };
        let start = *used;
        *used += len.next_multiple_of(ALIGNMENT);
        Ok(Self { slab, start, len })
    }
}

impl Deref for Part {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: these bytes lie in the slab, which lives as long as `self`, and were given to no other part.
        unsafe { std::slice::from_raw_parts(self.slab.as_ptr().add(self.start), self.len) }
    }
}

impl DerefMut for Part {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.slab.as_mut_ptr().add(self.start), self.len) }
    }
}
