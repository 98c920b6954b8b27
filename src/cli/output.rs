//! Where results go. A file appears under its name only when it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::TempPath;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, Result};
use crate::format::part::{self, Shard};

pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    partial: Option<Partial>,
    /// Of all that is written, if this is a shard's part.
    checksum: Option<Box<Xxh3>>,
}

impl Output {
    /// Writes to `path`, or to standard output for `None` and `-`. Refuses to replace any of `inputs`.
    pub fn create(path: Option<&Path>, inputs: &[&Path]) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Self::new(io::stdout(), None));
        };
        let handle = |path: &Path| match path.to_str() {
            Some("-") => Handle::stdin().ok(),
            // Opening a pipe would wait for its writer.
            _ => path.is_file().then(|| Handle::from_path(path).ok()).flatten(),
        };
        if handle(path)
            .is_some_and(|output| inputs.iter().any(|input| handle(input).as_ref() == Some(&output)))
        {
            return Err(Error::input(
                path.display(),
                "the output would replace an input; choose another name",
            ));
        }
        Self::open(path).map_err(|cause| {
            let advice = match cause.kind() {
                io::ErrorKind::NotFound => "make its folder first",
                _ => "choose another place for the output",
            };
            Error::io(path.display(), io::Error::new(cause.kind(), format!("{cause}; {advice}")))
        })
    }

    fn new(sink: impl Write + Send + 'static, partial: Option<Partial>) -> Self {
        Self { writer: BufWriter::with_capacity(1 << 16, Box::new(sink)), partial, checksum: None }
    }

    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        // Devices, pipes and open descriptors cannot be replaced.
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|p| path.starts_with(p));
        if is_descriptor || existing.as_ref().is_some_and(|file| !file.is_file()) {
            return Ok(Self::new(File::options().append(true).open(path)?, None));
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let partial = Partial::create(target)?;
        if let Some(existing) = existing {
            partial.file.set_permissions(existing.permissions())?;
        }
        Ok(Self::new(partial.file.try_clone()?, Some(partial)))
    }

    /// Makes this a shard's part. Nothing may have been written yet.
    pub fn begin_part(&mut self, shard: Shard, job: u64) -> Result<()> {
        self.checksum = Some(Box::default());
        self.write_all(part::header(shard, job).as_bytes()).map_err(Error::Output)
    }

    /// Gives the file its name. Without this call, an older file of that name stays as it was.
    pub fn finish(mut self) -> Result<()> {
        if let Some(checksum) = self.checksum.take() {
            self.write_all(part::trailer(checksum.digest()).as_bytes()).map_err(Error::Output)?;
        }
        self.flush().map_err(Error::Output)?;
        drop(self.writer);
        let Some(partial) = self.partial else { return Ok(()) };
        let name = partial.target.display().to_string();
        partial.persist().map_err(|e| Error::io(name, e))
    }
}

/// A file that is being written, and is removed on drop.
struct Partial {
    file: File,
    /// Where the system allows it the file has no name, so that even a kill leaves nothing behind.
    hidden: Option<TempPath>,
    target: PathBuf,
}

impl Partial {
    fn create(target: PathBuf) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = target.parent().and_then(nameless::create) {
            return Ok(Self { file, hidden: None, target });
        }
        let (file, hidden) = hidden_beside(&target, |path| File::create_new(path))?;
        Ok(Self { file, hidden: Some(hidden), target })
    }

    fn persist(self) -> io::Result<()> {
        let hidden = match self.hidden {
            // A network file system may tell of a full disk only now.
            Some(hidden) => self.file.sync_data().map(|()| hidden)?,
            #[cfg(target_os = "linux")]
            None => hidden_beside(&self.target, |path| nameless::link(&self.file, path))?.1,
            #[cfg(not(target_os = "linux"))]
            None => unreachable!("only Linux has files without a name"),
        };
        drop(self.file);
        Ok(hidden.persist(self.target)?)
    }
}

/// Lets `make` create a file under a new, hidden name in the folder of `target`.
fn hidden_beside<T>(target: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    Ok(tempfile::Builder::new().prefix(".seqwave-").suffix(".partial").make_in(folder, make)?.into_parts())
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;
    use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};

    use super::{File, Path, io};

    /// `None` unless such a file can be made in `folder`, and given a name later.
    pub fn create(folder: &Path) -> Option<File> {
        let open = || File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok();
        let trial = open()?;
        super::hidden_beside(&folder.join("trial"), |path| link(&trial, path)).ok().and_then(|_| open())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let to = CString::new(name.as_os_str().as_bytes())?;
        let here = libc::AT_FDCWD;
        // SAFETY: both strings end in NUL, and outlive the call.
        match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        if let Some(checksum) = &mut self.checksum {
            checksum.update(&bytes[..written]);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
