//! BLAST's reports.
