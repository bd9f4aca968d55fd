//! What the CMake toolchain file asks.
