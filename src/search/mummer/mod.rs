//! Maximal exact matches, as mummer finds them.
