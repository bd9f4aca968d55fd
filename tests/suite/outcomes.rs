//! Wherever the bare tool succeeds, the outcome through gpushim is the same.
