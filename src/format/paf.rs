//! PAF.
