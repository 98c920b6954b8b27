//! Reads HMMER 3 profile files on all cores.

mod binary;
mod blocks;
mod fields;
mod source;
mod text;

use std::iter::repeat_with;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::Mmap;
use rayon::prelude::*;

use super::{Alphabet, Hmm, Profile};
use crate::error::{Error, Result};
use crate::seq::Input;
use source::Source;

/// A thread takes so many binary records in its turn.
const RECORDS_AT_ONCE: usize = 16;

/// The profiles of one file, in its order. They all have the same alphabet.
pub struct Profiles {
    file: String,
    profiles: Vec<Profile>,
}

impl Profiles {
    /// Opens text (formats 3/b to 3/f) or binary profiles, plain or compressed. `-` is standard
    /// input. Like HMMER, this reads `PATH.h3m` instead where `hmmpress` has made one.
    /// A plain binary file is mapped, and must not be changed in place while its profiles are in use.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = Self::source(path.as_ref());
        let input = Input::open(&path)?;
        let is_plain = |map: &Mmap| map.starts_with(b"HMMER3/") || is_binary(|magic| map.starts_with(magic));
        Self::read(input, Input::map(&path).filter(is_plain).map(Arc::new))
    }

    /// Reads profiles from memory. Errors call them `name`.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::read(Input::new(name, std::io::Cursor::new(bytes.into()))?, None)
    }

    pub(crate) fn from_profiles(name: &str, profiles: Vec<Profile>) -> Self {
        Self { file: name.to_owned(), profiles }
    }

    /// The file that [`Profiles::open`] reads.
    pub(crate) fn source(path: &Path) -> PathBuf {
        let mut pressed = path.as_os_str().to_owned();
        pressed.push(".h3m");
        Some(PathBuf::from(pressed)).filter(|pressed| pressed.is_file()).unwrap_or_else(|| path.to_owned())
    }

    /// `map` has the same bytes as `input`.
    fn read(input: Input, map: Option<Arc<Mmap>>) -> Result<Self> {
        let file = input.name().to_owned();
        let check = |hmm: Result<Hmm>| {
            let hmm = hmm?;
            let name = hmm.header.name.clone();
            Profile::new(hmm)
                .map_err(|problem| Error::input(&file, format!("profile {}: {problem}", quote(&name))))
        };
        let mapped = map.as_ref().map(Source::mapped);
        let profiles = if is_binary(|magic| input.starts_with(magic)) {
            let mut records = binary::Records::new(&file, mapped.unwrap_or_else(|| Source::stream(input)));
            let parts = repeat_with(|| records.by_ref().take(RECORDS_AT_ONCE).collect::<Vec<_>>());
            let parts = parts.take_while(|part| !part.is_empty()).map(Ok);
            in_parallel(parts, |part| part.into_iter().map(check).collect())?
        } else {
            let blocks = blocks::Blocks::new(&file, mapped.unwrap_or_else(|| Source::stream(input.text())));
            in_parallel(blocks, |block| block.models(&file).map(check).collect())?
        };
        if let Some(odd) = profiles.iter().find(|profile| profile.alphabet != profiles[0].alphabet) {
            let problem = format!("profile {} has another alphabet than the first", quote(odd.name()));
            return Err(Error::input(file, problem));
        }
        Ok(Self { file, profiles })
    }

    /// The file's name, as the user gave it.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The profiles.
    pub fn as_slice(&self) -> &[Profile] {
        &self.profiles
    }

    /// The number of match states in all profiles.
    pub fn states(&self) -> u64 {
        self.profiles.iter().map(|profile| profile.states() as u64).sum()
    }

    pub(crate) fn alphabet(&self) -> Option<Alphabet> {
        self.profiles.first().map(|profile| profile.alphabet)
    }
}

fn is_binary(starts_with: impl Fn(&[u8]) -> bool) -> bool {
    binary::magics().iter().any(|magic| starts_with(magic))
}

/// Parses and checks the parts of a file as they are read. The error is the first in the file.
fn in_parallel<T: Send>(
    parts: impl Iterator<Item = Result<T>> + Send,
    convert: impl Fn(T) -> Result<Vec<Profile>> + Sync,
) -> Result<Vec<Profile>> {
    let failed = AtomicBool::new(false);
    let convert = |(order, part): (usize, Result<T>)| {
        (order, part.and_then(&convert).inspect_err(|_| failed.store(true, Relaxed)))
    };
    let mut parts: Vec<_> =
        parts.take_while(|_| !failed.load(Relaxed)).enumerate().par_bridge().map(convert).collect();
    parts.sort_by_key(|&(order, _)| order);
    let parts: Vec<_> = parts.into_iter().map(|(_, part)| part).collect::<Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

/// A word of a file, safe and short enough for a message.
fn quote(word: &[u8]) -> impl std::fmt::Display {
    word[..word.len().min(80)].escape_ascii()
}

const HMMER2: &str = "this is a HMMER 2 profile; convert it with hmmconvert";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::testing::{fuzzed, mutate};

    const TEXT: &[u8] = include_bytes!("../../../examples/data/domains.hmm");
    const BINARY: &[u8] = include_bytes!("../../../examples/data/domains.h3m");

    /// A file is mapped and other bytes are streamed, with the same result.
    fn read(bytes: &[u8]) -> Result<Vec<Profile>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let [mapped, streamed] =
            [Profiles::open(&file), Profiles::from_bytes(file.path().to_str().unwrap(), bytes)]
                .map(|read| read.map(|file| file.profiles).map_err(|error| error.to_string()));
        assert!(format!("{mapped:?}") == format!("{streamed:?}"));
        mapped
    }

    #[test]
    fn an_error_far_into_a_file_names_its_line() {
        let text = [&TEXT.repeat(20)[..], b"oops\n"].concat();
        let (error, lines) = (read(&text).unwrap_err(), memchr::memchr_iter(b'\n', &text).count());
        assert!(error.contains(&format!("line {lines}: expected a profile")), "{error}");
    }

    #[test]
    fn text_and_binary_give_the_same_profiles() {
        let (text, binary) = (read(TEXT).unwrap(), read(BINARY).unwrap());
        assert_eq!((text.len(), binary.len()), (3, 3));
        for (text, binary) in text.iter().zip(&binary) {
            assert_eq!((&text.header, text.calibration), (&binary.header, binary.calibration));
            let scores = text.emission_table().into_iter().zip(binary.emission_table());
            assert!(scores.into_iter().all(|(a, b)| a == b || (a - b).abs() < 1e-6));
        }
    }

    #[test]
    fn a_file_that_ends_inside_a_profile_is_refused() {
        for bytes in [TEXT.trim_ascii_end(), BINARY] {
            for end in (bytes.len() - 9000..bytes.len()).rev().step_by(37) {
                assert!(read(&bytes[..end]).is_err(), "{end}");
            }
        }
    }

    /// Each is refused when the file is opened, although a search might never need its scores.
    #[test]
    fn a_wrong_probability_anywhere_in_a_binary_profile_is_refused() {
        let first = &read(BINARY).unwrap()[0];
        let (states, name) = (first.states(), first.name().escape_ascii());
        let (emissions, transitions) = (16, 16 + 80 * (2 * states + 1));
        let used = (0..20 * states).map(|i| emissions + 4 * i).step_by(7);
        let used = used.chain((0..3).chain(7..7 * states).map(|i| transitions + 4 * i).step_by(3));
        for (at, value) in used.zip([f32::NAN, -1e-3, 1.5, f32::INFINITY].into_iter().cycle()) {
            let mut bytes = BINARY.to_vec();
            bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
            let error = Profiles::from_bytes("file", bytes).err().expect("it is refused").to_string();
            assert_eq!(error, format!("file: profile {name}: some of its probabilities do not add up to 1"));
        }
    }

    proptest! {
        #![proptest_config(fuzzed(1000))]

        #[test]
        fn a_damaged_profile_is_refused_or_sound(is_text: bool, seed: u64) {
            let file = if is_text { TEXT } else { BINARY };
            let last = memchr::memmem::rfind(file, &file[..4]).unwrap();
            let mut bytes = file[last..].to_vec();
            mutate(&mut bytes, seed);
            for profile in read(&bytes).unwrap_or_default() {
                prop_assert!(profile.emission_table().iter().all(|&score| score < 5.0));
                prop_assert!(profile.nodes().iter().all(|node| node.entry <= 0.0 && node.delete_delete <= 0.0));
                prop_assert_eq!(profile.nodes().len(), profile.states());
            }
        }
    }
}
