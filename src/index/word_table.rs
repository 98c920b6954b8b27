//! The neighbourhood table of the queries' words.
