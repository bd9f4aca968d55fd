//! Everything that the searches find, and what is chosen.
