//! mummer's report.
