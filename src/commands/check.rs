//! Whether the GPU code in a file runs on given GPUs.
