//! Protein databases made by NCBI's `makeblastdb`, in its formats 4 and 5: volumes, and the alias
//! files that list them.

mod defline;
mod volume;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use defline::Defline;

use super::Chunk;
use super::load::Store;
use crate::error::{Error, Result};
use volume::Volume;

/// Alias files name each other no deeper than this, unless they go round in a circle.
const DEEPEST_ALIAS: usize = 16;
/// The keys of an alias file that change neither which sequences it holds nor their E-values.
const HARMLESS_KEYS: [&str; 6] = ["TITLE", "DBLIST", "NSEQ", "LENGTH", "MAXLEN", "MASKLIST"];

#[derive(Default)]
pub struct BlastDb {
    pub title: String,
    /// Each with the database's number for its first record.
    volumes: Vec<(usize, Volume)>,
}

/// `name.extension`. Names often hold dots of their own.
fn file(name: &Path, extension: &str) -> PathBuf {
    let mut path = name.as_os_str().to_owned();
    path.push(format!(".{extension}"));
    path.into()
}

/// Looks for `name` with one of `extensions` here, and then in the folders of `BLASTDB`.
fn locate(name: &Path, extensions: [&str; 2]) -> Option<PathBuf> {
    let folders = std::env::var_os("BLASTDB").unwrap_or_default();
    let mut names =
        [name.to_owned()].into_iter().chain(std::env::split_paths(&folders).map(|f| f.join(name)));
    names.find(|name| extensions.iter().any(|extension| file(name, extension).is_file()))
}

/// The words of `list`, where quotes may hold spaces.
fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split('"').enumerate().flat_map(|(i, part)| match i % 2 {
        0 => part.split_whitespace().collect(),
        _ => vec![part],
    })
}

impl BlastDb {
    /// The database of that name, or several parted by spaces. `None` if there is none.
    pub fn open(name: &Path) -> Result<Option<Self>> {
        let find = |name: &Path| locate(name, ["pal", "pin"]);
        let several = || words(name.to_str()?).map(|word| find(word.as_ref())).collect::<Option<Vec<_>>>();
        let Some(names) =
            find(name).map(|name| vec![name]).or_else(several).filter(|names| !names.is_empty())
        else {
            return match locate(name, ["nal", "nin"]).filter(|_| !name.exists()) {
                Some(_) => Err(Error::input(
                    name.display(),
                    "only BLAST databases of proteins are read; give its FASTA file",
                )),
                None => Ok(None),
            };
        };
        let mut database = Self::default();
        let titles: Result<Vec<_>> = names.iter().map(|name| database.add(name, &mut Vec::new())).collect();
        database.title = titles?.join("; ");
        Ok(Some(database))
    }

    /// Adds the volumes of `name`, which the aliases in `trail` led to, and returns its title.
    fn add(&mut self, name: &Path, trail: &mut Vec<PathBuf>) -> Result<String> {
        let alias = file(name, "pal");
        // An alias may list a volume of its own name.
        if !alias.is_file() || trail.last() == Some(&alias) {
            let volume = Volume::open(name)?;
            let title = volume.title.clone();
            if !self.volumes.iter().any(|(_, known)| known.is_same(&volume)) {
                self.volumes
                    .push((self.volumes.last().map_or(0, |(first, last)| first + last.len()), volume));
            }
            return Ok(title);
        }
        let refuse = |problem: String| Error::input(alias.display(), problem);
        if trail.len() > DEEPEST_ALIAS {
            return Err(refuse("the alias files name each other in a circle".into()));
        }
        let text = std::fs::read(&alias).map_err(|e| Error::io(alias.display(), e))?;
        let text = String::from_utf8_lossy(&text);
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
        let entries: Vec<_> = lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(|line| line.split_once([' ', '\t']).map_or((line, ""), |(key, value)| (key, value.trim())))
            .collect();
        if let Some((key, _)) = entries.iter().find(|(key, _)| !HARMLESS_KEYS.contains(key)) {
            let key: String = key.escape_debug().take(40).collect();
            return Err(refuse(format!(
                "{key} is not supported; `blastdbcmd -entry all` writes the sequences as FASTA"
            )));
        }
        let value = |wanted: &str| entries.iter().rfind(|(key, _)| *key == wanted).map(|&(_, value)| value);
        let list = value("DBLIST")
            .filter(|list| !list.is_empty())
            .ok_or_else(|| refuse("there is no DBLIST".into()))?;
        trail.push(alias.clone());
        let beside = |word: &str| name.with_file_name(word);
        let found = |word: &str| {
            locate(&beside(word), ["pal", "pin"]).or_else(|| locate(word.as_ref(), ["pal", "pin"]))
        };
        let titles = words(list).map(|word| self.add(&found(word).unwrap_or_else(|| beside(word)), trail));
        let titles = titles.collect::<Result<Vec<_>>>()?;
        trail.pop();
        Ok(value("TITLE").map_or_else(|| titles.join("; "), str::to_owned))
    }

    /// When the first volume was made.
    pub fn date(&self) -> &str {
        self.volumes.first().map_or("", |(_, volume)| &volume.date)
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.volumes.iter().flat_map(|(_, volume)| volume.files())
    }

    pub(super) fn chunks(&self) -> Result<Vec<Chunk>> {
        let store = Store::default();
        let mut parts = Vec::new();
        for (_, volume) in &self.volumes {
            parts.extend(volume.parts()?.map(|part| (volume, part)));
        }
        let chunks: Vec<_> =
            parts.into_par_iter().map(|(volume, part)| store.keep(volume.chunk(part)?)).collect();
        chunks.into_iter().collect()
    }

    /// One for each entry that shares the record's sequence.
    pub fn deflines(&self, record: usize) -> Vec<Defline> {
        let (first, volume) = &self.volumes[self.volumes.partition_point(|&(first, _)| first <= record) - 1];
        volume.deflines(record - first).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::db::{Database, FinalStop};
    use crate::engine::testing::{fuzzed, mutate};

    /// The header of `>sp|P1.2|N title`, and of entries with each other shape of identifier.
    fn header() -> Vec<u8> {
        let open = |tag: u8, content: &[u8]| [&[tag, 0x80], content, &[0, 0]].concat();
        let text = |field: u8, text: &str| {
            open(0xa0 + field, &[&[0x1a, text.len() as u8], text.as_bytes()].concat())
        };
        let number = |field: u8| vec![0xa0 + field, 0x81, 3, 2, 1, 2];
        let fields = |tag: u8, fields: &[Vec<u8>]| open(0xa0 + tag, &open(0x30, &fields.concat()));
        let entry = |ids: &[Vec<u8>]| open(0x30, &[text(0, "title"), fields(1, ids), number(2)].concat());
        let entries = [
            entry(&[fields(7, &[text(0, "N"), text(1, "P1"), number(3)]), number(11)]),
            entry(&[open(0xa0, &text(1, "local")), fields(10, &[text(0, "db"), open(0xa1, &number(0))])]),
            entry(&[fields(14, &[text(0, "1ABC"), number(1)]), fields(3, &[number(0)])]),
            entry(&[fields(8, &[number(0), fields(1, &[text(0, "US"), open(0xa1, &text(0, "7"))])])]),
        ];
        open(0x30, &entries.concat())
    }

    /// Opens an alias of a volume in format 5 with two records, after `damage` to each part.
    fn open(damage: impl Fn(&str, Vec<u8>) -> Vec<u8>) -> Option<Database> {
        let headers = [header(), damage("phr", header())];
        let sequences = [vec![0, 12, 10, 19, 0], damage("psq", vec![1, 27, 25, 0])];
        // The index fits the damaged files, or the check of their sizes would stop most cases.
        let ends = |[a, b]: &[Vec<u8>; 2]| [a.len() as u32, (a.len() + b.len()) as u32];
        let index = [&[5, 1, 0, 0, 0, 0, 2, 6 << 24, 0, 3, 0][..], &ends(&headers), &[1], &ends(&sequences)];
        let index = index.concat().into_iter().flat_map(u32::to_be_bytes).collect();
        let alias = b"# note\nTITLE all\nDBLIST \"db\" db\nNSEQ 2\n".to_vec();
        let files = [damage("pal", alias), damage("pin", index), headers.concat(), sequences.concat()];
        let folder = tempfile::tempdir().unwrap();
        for (extension, bytes) in ["pal", "pin", "phr", "psq"].into_iter().zip(files) {
            std::fs::write(folder.path().join("db").with_extension(extension), bytes).unwrap();
        }
        Database::open(folder.path().join("db"), FinalStop::Keep).ok()
    }

    #[test]
    fn each_shape_of_identifier_is_read() {
        let database = open(|_, bytes| bytes).unwrap();
        assert_eq!((database.len(), database.title(1), database.length(1)), (2, &b"P1.2 title"[..], 3));
        let ids: Vec<_> = database.deflines(1).into_iter().map(|entry| entry.id.unwrap().full).collect();
        assert_eq!(ids, ["gi|2|sp|P1.2|N", "local|gnl|db|2", "pdb|1ABC|\u{2}|gim|2", "pat|US|7|2"]);
    }

    proptest! {
        #![proptest_config(fuzzed(1000))]

        #[test]
        fn a_damaged_database_is_refused_or_sound(
            damaged in prop::sample::select(&["pal", "pin", "phr", "phr", "psq"]),
            seed: u64,
        ) {
            let database = open(|part, mut bytes| {
                if part == damaged {
                    mutate(&mut bytes, seed);
                }
                bytes
            });
            for database in database.iter() {
                for record in 0..database.len() {
                    prop_assert!(database.sequence(record).iter().all(|code| (1..=28).contains(code)));
                    prop_assert!(!database.deflines(record).is_empty());
                }
            }
        }
    }
}
