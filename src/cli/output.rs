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
    /// The file being written, which is removed on drop, and the name that it gets when whole.
    partial: Option<(TempPath, PathBuf)>,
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
        Self::open(path).map_err(|e| Error::io(path.display(), e))
    }

    fn new(sink: impl Write + Send + 'static, partial: Option<(TempPath, PathBuf)>) -> Self {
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
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".seqwave-").suffix(".partial");
        let (file, partial) = builder.make_in(folder, |path| File::create_new(path))?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self::new(file, Some((partial, target))))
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
        let Some((partial, target)) = self.partial else { return Ok(()) };
        partial.persist(&target).map_err(|e| Error::io(target.display(), e.error))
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
