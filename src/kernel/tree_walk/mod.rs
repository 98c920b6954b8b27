//! Finds exact matches by walking a suffix tree.
