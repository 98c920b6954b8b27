//! Runs the binary and its peers for the end-to-end tests.
#![allow(dead_code, reason = "each test binary uses a part of this module")]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

pub const SEQWAVE: &str = env!("CARGO_BIN_EXE_seqwave");

/// Every fault that `SEQWAVE_INJECT_FAULT` knows.
pub const FAULTS: [&str; 7] =
    ["wrong-value", "dropped-result", "zero-buffer", "lost-device", "out-of-memory", "bad-shader", "hang"];

/// Says that a test is skipped, unless `SEQWAVE_TEST_ALL` forbids that.
fn is_present(what: &str, present: bool) -> bool {
    if !present {
        assert!(std::env::var_os("SEQWAVE_TEST_ALL").is_none(), "{what} is missing");
        eprintln!("skipped: {what} is missing");
    }
    present
}

pub fn has_gpu() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        !pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY)).is_empty()
    });
    is_present("a GPU adapter", *FOUND)
}

/// Whether a peer's program is installed.
pub fn has(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    is_present(program, std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
}

/// Engine flags for each back end. Every one must give the same bytes.
pub fn back_ends() -> Vec<&'static str> {
    let mut flags = vec!["--device cpu", "--device cpu --threads 1"];
    if has_gpu() {
        flags.extend(["--device gpu --verify all", "--device gpu --gpu-features core", "--device 0,0"]);
    }
    flags
}

/// A file of the bundled example.
pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data").join(name)
}

/// A temporary folder in which commands run.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the example's `queries.fa`, `proteins.fa` and `domains.hmm`, the first two also as
    /// `q.fa` and `db.fa`.
    pub fn with_example() -> Self {
        let folder = Self::new();
        let same_names = ["queries.fa", "proteins.fa", "domains.hmm"].map(|name| (name, name));
        for (name, source) in same_names.into_iter().chain([("q.fa", "queries.fa"), ("db.fa", "proteins.fa")])
        {
            folder.write(name, std::fs::read(example(source)).unwrap());
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a line of bash, with the binary under test as `seqwave`.
    pub fn run(&self, line: &str) -> Output {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let ours = Path::new(SEQWAVE).parent().unwrap().to_owned();
        let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-o", "pipefail", "-c", line])
            .current_dir(self.0.path())
            .env("PATH", path)
            .output()
            .unwrap()
    }

    /// The standard output of a line that must succeed with nothing on standard error. A GPU
    /// fault that the engine recovers from therefore fails the test.
    pub fn stdout(&self, line: &str) -> String {
        let (stdout, stderr) = self.succeeds(line);
        assert_eq!(stderr, "", "{line}");
        stdout
    }

    /// The standard output and error of a line that must succeed.
    pub fn succeeds(&self, line: &str) -> (String, String) {
        let output = self.run(line);
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        assert!(output.status.success(), "{line}\n{stderr}");
        (stdout, stderr)
    }

    /// The message of a line that must fail, and not by a panic or a signal.
    pub fn error(&self, line: &str) -> String {
        let output = self.run(line);
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {}\n{stderr}", output.status);
        stderr
    }

    /// The standard output of `line`, which must be the same on every back end. `{engine}` marks
    /// the place for the engine's flags.
    pub fn everywhere(&self, line: &str) -> String {
        assert!(line.contains("{engine}"));
        let first = self.stdout(&line.replace("{engine}", ""));
        for flags in back_ends() {
            assert_eq!(self.stdout(&line.replace("{engine}", flags)), first, "{line} with {flags}");
        }
        first
    }

    /// Injects each fault into `shader`: the output must not change, and one line must tell of it.
    pub fn survives_faults(&self, line: &str, shader: &str) {
        let expected = self.stdout(&line.replace("{engine}", "--device cpu"));
        for fault in FAULTS.iter().filter(|_| has_gpu()) {
            let flags = format!("--device gpu --inject-fault {fault}:{shader}");
            let (stdout, stderr) = self.succeeds(&line.replace("{engine}", &flags));
            assert_eq!(stdout, expected, "{flags}");
            assert!(stderr.lines().count() == 1 && stderr.contains("again"), "{flags}: {stderr:?}");
        }
    }
}
