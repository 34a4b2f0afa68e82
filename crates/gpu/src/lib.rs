//! Gives a graph's kernels their bodies for a GPU.
