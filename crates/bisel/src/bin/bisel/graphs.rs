//! The flags for MLIR's graphs, which compiling and `explain` share.

use std::num::NonZeroUsize;

use bisel::Options;

#[derive(clap::Args)]
#[command(next_help_heading = "For MLIR's graphs")]
pub struct Graphs {
    /// Split large operations among so many threads when the code runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Call cblas_sgemm and cblas_dgemm where the cost model expects them to be faster
    #[arg(long)]
    blas: bool,
    /// Take this one of the candidates that `explain` lists for each kernel, to measure it
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    candidate: usize,
}

impl Graphs {
    pub fn apply(&self, options: &mut Options) {
        (options.threads, options.blas) =
            (self.threads.and_then(|it| NonZeroUsize::new(it.into())), self.blas);
        bisel::internal::set_candidate(options, self.candidate);
    }
}
