//! Tells whether two shards read the same profiles.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Profile, Profiles};

impl Profiles {
    /// The same for the same profiles in the same order, and all but surely for no others.
    pub(crate) fn digest(&self) -> u64 {
        const AT_ONCE: usize = 64;
        let of_part = |(number, part): (usize, &[Profile])| {
            let sum = (number * AT_ONCE..).zip(part).map(checksum).fold(0, u64::wrapping_add);
            Profile::release(part);
            sum
        };
        self.as_slice().par_chunks(AT_ONCE).enumerate().map(of_part).reduce(|| 0, u64::wrapping_add)
    }
}

fn checksum((place, profile): (usize, &Profile)) -> u64 {
    let mut scores = profile.emission_table();
    for node in profile.nodes() {
        scores.extend([node.entry, node.match_match, node.match_insert, node.match_delete]);
        scores.extend([node.insert_match, node.insert_insert, node.delete_match, node.delete_delete]);
    }
    let text = format!("{:?} {:?} {:?}", profile.header, profile.alphabet, profile.calibration);
    xxh3_64_with_seed(bytemuck::cast_slice(&scores), xxh3_64_with_seed(text.as_bytes(), place as u64))
}
