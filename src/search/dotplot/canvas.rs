//! The cells of a plot, each with the strongest match in it. The order of drawing does not matter.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::db::Database;
use crate::format::plot::{Axis, Dot, Plot, SHADES, SIDE};

pub struct Canvas {
    x: Axis,
    y: Axis,
    /// Twice the strength, plus 1 for the forward strand; 0 for nothing.
    cells: Vec<AtomicU32>,
}

impl Canvas {
    /// Both databases must hold residues.
    pub fn new(x: &Database, y: &Database) -> Self {
        let (x, y) = (axis(x), axis(y));
        Self { cells: (0..x.cells * y.cells).map(|_| AtomicU32::new(0)).collect(), x, y }
    }

    /// Marks a pair of positions, each counted over all records.
    pub fn draw(&self, x: u64, y: u64, strength: u32, is_reverse: bool) {
        let cell = |axis: &Axis, position: u64| (position * axis.cells as u64 / axis.length()) as usize;
        let cell = &self.cells[cell(&self.y, y) * self.x.cells + cell(&self.x, x)];
        let value = strength << 1 | u32::from(!is_reverse);
        if cell.load(Relaxed) < value {
            cell.fetch_max(value, Relaxed);
        }
    }

    /// Draws the line of a match. Each side is a record and the match's lowest position in it.
    pub fn draw_match(&self, x: (usize, usize), y: (usize, usize), length: usize, is_reverse: bool) {
        let (x, y) = (self.x.starts[x.0] + x.1 as u64, self.y.starts[y.0] + y.1 as u64);
        let (last, stride) = (length as u64 - 1, (self.x.length().min(self.y.length()) / SIDE as u64).max(1));
        for step in (0..last).step_by(stride as usize).chain([last]) {
            self.draw(
                x + step,
                if is_reverse { y + last - step } else { y + step },
                length as u32,
                is_reverse,
            );
        }
    }

    /// `darker` holds the strengths from which each darker shade is used.
    pub fn finish(self, darker: [u64; SHADES - 1], is_nucleotide: bool, caption: String) -> Plot {
        let dot = |value: u32| {
            let shade = darker.iter().filter(|&&strength| u64::from(value >> 1) >= strength).count() as u8;
            (value > 0).then_some(Dot { is_reverse: value & 1 == 0, shade })
        };
        let dots = self.cells.into_iter().map(AtomicU32::into_inner).map(dot).collect();
        Plot { x: self.x, y: self.y, dots, is_nucleotide, caption }
    }
}

fn axis(database: &Database) -> Axis {
    let names: Vec<String> =
        (0..database.len()).map(|i| String::from_utf8_lossy(database.name(i)).into()).collect();
    let mut starts = vec![0];
    (0..database.len()).for_each(|i| starts.push(starts[i] + database.length(i) as u64));
    let file = Path::new(database.file()).file_name().unwrap_or_default().to_string_lossy();
    let title =
        if let [only] = &names[..] { only.clone() } else { format!("{file}, {} records", names.len()) };
    Axis { title, names, starts, cells: database.residues().min(SIDE as u64) as usize }
}
