//! The suffix tree of a reference.
