//! HMMER's reports.
