//! The targets that a command naming none would get.
