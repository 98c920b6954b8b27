//! Where sequences go that do not fit in memory, and how much memory there is.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::Error;

/// A file without a name, which goes when it is closed.
pub fn temporary_file() -> io::Result<File> {
    tempfile::tempfile_in(folder())
}

/// The error for a [`temporary_file`] that could not be made or written.
pub fn temporary_error(cause: io::Error) -> Error {
    Error::io(format!("a temporary file in {} (TMPDIR sets the folder)", folder().display()), cause)
}

fn folder() -> PathBuf {
    on_disk(std::env::temp_dir())
}

/// Many systems keep `/tmp` in memory, where a file would count against the job's limit.
fn on_disk(usual: PathBuf) -> PathBuf {
    let for_large_files = Path::new("/var/tmp");
    let is_better = is_in_memory(&usual)
        && !is_in_memory(for_large_files)
        && tempfile::tempfile_in(for_large_files).is_ok();
    if is_better { for_large_files.into() } else { usual }
}

#[cfg(target_os = "linux")]
fn is_in_memory(folder: &Path) -> bool {
    use std::os::fd::AsRawFd;
    // SAFETY: `statfs` is plain numbers, and the call writes nothing else.
    File::open(folder).is_ok_and(|folder| unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        libc::fstatfs(folder.as_raw_fd(), &mut system) == 0
            && i128::from(system.f_type) == i128::from(libc::TMPFS_MAGIC)
    })
}

#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &Path) -> bool {
    false
}

/// The least of the limits that `ulimit`, a container or a scheduler has set on Linux, in bytes.
pub fn memory_limit() -> Option<usize> {
    limit_under(Path::new("/"))
}

fn limit_under(root: &Path) -> Option<usize> {
    let read = |path: &Path| std::fs::read_to_string(root.join(path)).unwrap_or_default();
    let (limits, groups) = (read("proc/self/limits".as_ref()), read("proc/self/cgroup".as_ref()));
    let own = limits.lines().filter_map(|line| line.strip_prefix("Max data size")).map(str::to_owned);
    let shared = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        // Slurm limits a job, and runs its tasks in groups below that.
        let top = Path::new("sys/fs/cgroup").join(controllers);
        Some(Path::new(group).ancestors().map(move |group| read(&top.join(group).join(file))))
    });
    own.chain(shared.flatten()).filter_map(|text| text.split_whitespace().next()?.parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_folder_in_memory_is_passed_over() {
        let expected = if is_in_memory("/var/tmp".as_ref()) { "/dev/shm" } else { "/var/tmp" };
        assert_eq!(on_disk("/dev/shm".into()), Path::new(expected));
        assert_eq!(on_disk("/proc".into()), Path::new("/proc"));
    }

    #[test]
    fn the_least_limit_of_the_process_and_its_groups_counts() {
        let root = tempfile::tempdir().unwrap();
        let limit_with = |path: &str, text: &str| {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
            limit_under(root.path())
        };
        assert_eq!(limit_with("proc/self/cgroup", "5:cpu:/\n4:memory:/old\n0::/job/task\n"), None);
        assert_eq!(limit_with("sys/fs/cgroup/job/task/memory.max", "max\n"), None);
        assert_eq!(limit_with("sys/fs/cgroup/job/memory.max", "900\n"), Some(900));
        assert_eq!(limit_with("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "800\n"), Some(800));
        assert_eq!(limit_with("proc/self/limits", "Max data size   700   unlimited   bytes\n"), Some(700));
    }
}
