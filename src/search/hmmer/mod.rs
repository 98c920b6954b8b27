//! Profile search, as HMMER does it.
