//! Runs the client's futures on the calling thread, since the rest of crdvet is synchronous.

use std::io;

use tokio::runtime::Builder;

pub struct Runtime {
    /// This is `None` only while the runtime is being dropped.
    tokio: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    pub fn new() -> io::Result<Self> {
        let tokio = Builder::new_current_thread().enable_all().build()?;
        Ok(Self { tokio: Some(tokio) })
    }

    #[expect(clippy::expect_used, reason = "only `drop` takes the runtime away")]
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let tokio = self.tokio.as_ref().expect("the runtime is running");
        tokio.block_on(work)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // Simply dropping tokio's runtime would wait for a DNS look-up that has stalled.
        if let Some(tokio) = self.tokio.take() {
            tokio.shutdown_background();
        }
    }
}
