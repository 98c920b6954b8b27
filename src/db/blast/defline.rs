//! The header of a record: NCBI's `Blast-def-line-set`, in the basic encoding of ASN.1.

use std::borrow::Cow;

/// The prefix of each kind of `Seq-id`, by its tag.
const KINDS: [&str; 20] = [
    "lcl", "bbs", "bbm", "gim", "gb", "emb", "pir", "sp", "pat", "ref", "gnl", "gi", "dbj", "prf", "pdb",
    "tpg", "tpe", "tpd", "gpp", "nat",
];

/// One entry's title and identifiers.
#[derive(Debug, Default)]
pub struct Defline {
    /// Without `-parse_seqids`, the whole header line.
    pub title: Vec<u8>,
    /// `None` without `-parse_seqids`.
    pub id: Option<SeqId>,
    /// Both are 0 if there is none.
    pub gi: u64,
    pub taxid: u64,
}

#[derive(Debug, Default)]
pub struct SeqId {
    /// Such as `ref|NP_000001.2|`.
    pub full: String,
    /// Such as `NP_000001`, and `NP_000001.2`.
    pub accession: String,
    pub versioned: String,
}

#[derive(Clone, Copy)]
struct Value<'a> {
    tag: u8,
    content: &'a [u8],
}

impl<'a> Value<'a> {
    /// Takes one value off the front of `bytes`.
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (tag, start) = (bytes.first()? & 0x1f, *bytes);
        // A length may be left open, and two zeros then end the content.
        let mut open = 0_usize;
        loop {
            let content = match *bytes.split_off(..2)?.first_chunk()? {
                [0, 0] if open > 0 => {
                    open -= 1;
                    &start[2..start.len() - bytes.len() - 2]
                }
                [_, 0x80] => {
                    open += 1;
                    continue;
                }
                [_, length @ ..0x80] => bytes.split_off(..usize::from(length))?,
                [_, length] => {
                    let length =
                        Self { tag, content: bytes.split_off(..usize::from(length - 0x80))? }.number();
                    bytes.split_off(..usize::try_from(length).ok()?)?
                }
            };
            if open == 0 {
                return Some(Self { tag, content });
            }
        }
    }

    /// The one value in `bytes`, without a search for its end.
    fn whole(mut bytes: &'a [u8]) -> Option<Self> {
        match bytes {
            [tag, 0x80, content @ .., 0, 0] => Some(Self { tag: tag & 0x1f, content }),
            _ => Self::take(&mut bytes).filter(|_| bytes.is_empty()),
        }
    }

    fn members(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::take(&mut self.content))
    }

    /// What a tagged value wraps.
    fn inner(self) -> Option<Self> {
        Self::whole(self.content)
    }

    /// The first four fields of a sequence.
    fn fields(self) -> [Option<Self>; 4] {
        let mut fields = [None; 4];
        self.members()
            .filter(|field| field.tag < 4)
            .for_each(|field| fields[usize::from(field.tag)] = field.inner());
        fields
    }

    fn number(self) -> u64 {
        self.content.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// A string or a number, perhaps as the choice of an `Object-id`.
    fn text(self) -> String {
        const INTEGER: u8 = 2;
        match if self.tag < INTEGER { self.inner().unwrap_or(self) } else { self } {
            value @ Self { tag: INTEGER, .. } => value.number().to_string(),
            value => String::from_utf8_lossy(value.content).into_owned(),
        }
    }
}

impl Defline {
    /// At least one, or `None` if `bytes` are no such set.
    pub(super) fn parse_set(bytes: &[u8]) -> Option<Vec<Self>> {
        let mut entries = Value::whole(bytes)?.content;
        let mut deflines = Vec::with_capacity(1);
        while deflines.is_empty() || !entries.is_empty() {
            deflines.push(Self::parse(Value::take(&mut entries)?)?);
        }
        Some(deflines)
    }

    fn parse(value: Value) -> Option<Self> {
        let [title, ids, taxid, _] = value.fields();
        let title = title.map_or(Vec::new(), |title| title.content.to_vec());
        let mut defline = Self { title, taxid: taxid.map_or(0, Value::number), ..Self::default() };
        for choice in ids?.members() {
            let (kind, value) = (*KINDS.get(usize::from(choice.tag))?, choice.inner()?);
            if kind == "gnl" && value.members().next()?.inner()?.content == b"BL_ORD_ID" {
                continue;
            }
            let mut id = SeqId::parse(kind, value)?;
            if kind == "gi" {
                defline.gi = value.number();
            }
            defline.id = Some(match defline.id.take() {
                // An accession names the entry better than its number does.
                Some(earlier) if kind == "gi" => {
                    SeqId { full: format!("{}|{}", id.full, earlier.full), ..earlier }
                }
                Some(earlier) => {
                    id.full = format!("{}|{}", earlier.full, id.full);
                    id
                }
                None => id,
            });
        }
        Some(defline)
    }

    /// The header line that `blastdbcmd` gives the entry.
    pub fn line(&self) -> Cow<'_, [u8]> {
        match &self.id {
            Some(id) => {
                [id.versioned.as_bytes(), b" ", &self.title].concat().trim_ascii_end().to_vec().into()
            }
            None => self.title.trim_ascii().into(),
        }
    }
}

impl SeqId {
    fn parse(kind: &str, value: Value) -> Option<Self> {
        let text = |value: Option<Value>| value.map_or(String::new(), Value::text);
        let (full, accession) = match kind {
            "lcl" => (value.text(), value.text()),
            "gi" | "bbs" | "bbm" => (format!("{kind}|{}", value.text()), value.text()),
            "gim" => (format!("gim|{}", text(value.fields()[0])), text(value.fields()[0])),
            "gnl" => {
                let [database, tag, ..] = value.fields().map(text);
                (format!("gnl|{database}|{tag}"), format!("{database}:{tag}"))
            }
            "pdb" => {
                let [molecule, old_chain, _, chain] = value.fields();
                let old_chain = old_chain.map(|chain| char::from(chain.number() as u8).to_string());
                let (molecule, chain) =
                    (text(molecule), chain.map(Value::text).or(old_chain).unwrap_or_default());
                let accession =
                    if chain.trim().is_empty() { molecule.clone() } else { format!("{molecule}_{chain}") };
                (format!("pdb|{molecule}|{}", chain.trim()), accession)
            }
            "pat" => {
                let [place, patent, ..] = value.fields();
                let (place, [country, number, ..]) = (text(place), patent?.fields().map(text));
                (format!("pat|{country}|{number}|{place}"), format!("{country}{number}_{place}"))
            }
            _ => {
                let [name, accession, release, version] = value.fields().map(text);
                let kind = if kind == "sp" && release == "unreviewed" { "tr" } else { kind };
                let versioned =
                    if version.is_empty() { accession.clone() } else { format!("{accession}.{version}") };
                let full = format!("{kind}|{versioned}|{name}");
                if !accession.is_empty() {
                    return Some(Self { full, accession, versioned });
                }
                (full, name)
            }
        };
        Some(Self { full, versioned: accession.clone(), accession })
    }
}
