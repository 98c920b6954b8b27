//! The one error type of the library.

use std::io;

/// Why a job could not be finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{file}: {cause}")]
    Io {
        /// The file, as the user named it.
        file: String,
        /// What the system reported.
        cause: io::Error,
    },
    /// A file does not hold what the job needs.
    #[error("{file}: {problem}")]
    Input {
        /// The file, as the user named it.
        file: String,
        /// The place in the file, and the cause.
        problem: String,
    },
    /// Results could not be written.
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// The options cannot be met.
    #[error("{0}")]
    Options(String),
    /// A result failed the cross-check.
    #[error("the cross-check failed: {0}")]
    Mismatch(String),
}

/// The result of anything that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn io(file: impl ToString, cause: io::Error) -> Self {
        let file = file.to_string();
        Self::Io { file, cause }
    }

    pub(crate) fn input(file: impl ToString, problem: impl ToString) -> Self {
        let (file, problem) = (file.to_string(), problem.to_string());
        Self::Input { file, problem }
    }
}
