//! The gapless score of every pair of windows, as a running sum along each diagonal.

use rayon::prelude::*;

use super::canvas::Canvas;
use crate::db::Database;
use crate::error::{Error, Result};
use crate::score::Matrix;
use crate::seq::alphabet::{FINAL_STOP, code};

const LONGEST_WINDOW: usize = 250;
/// The time grows with the product of the lengths, and the memory with each.
const MOST_PAIRS: u64 = 100_000_000_000;
const MOST_RESIDUES: u64 = 10_000_000;
/// The rows of one task.
const TASK_ROWS: usize = 1024;
/// Sums are looked at one by one only in runs of this many that hold a dot.
const RUN: usize = 64;

/// A quarter of what a window scores against itself on average, and more for a short one.
pub fn usual_threshold(matrix: &Matrix, window: usize) -> u32 {
    let amino_acids = b"ACDEFGHIKLMNPQRSTVWY".map(code);
    let identical: i32 = amino_acids.iter().map(|&code| matrix.score(code, code)).sum();
    (identical.max(0) as usize * (window.min(LONGEST_WINDOW) + 4) / (5 * amino_acids.len())) as u32
}

pub fn draw(
    canvas: &Canvas,
    [x, y]: [&Database; 2],
    matrix: &Matrix,
    window: usize,
    threshold: u32,
) -> Result<()> {
    if !(1..=LONGEST_WINDOW).contains(&window) {
        return Err(Error::Options(format!("a window must have from 1 to {LONGEST_WINDOW} residues")));
    }
    if x.residues().max(y.residues()) > MOST_RESIDUES || x.residues() * y.residues() > MOST_PAIRS {
        let limit = "10 million residues a file, and 10^11 pairs of residues";
        return Err(Error::Options(format!(
            "a plot of proteins is limited to {limit}; `seqwave search` compares proteomes"
        )));
    }
    let ((columns, x_is_whole), (rows, y_is_whole)) = (join(x, window), join(y, window));
    let scores_of = |row: u8| columns.iter().map(|&column| matrix.score(column, row) as i8).collect();
    let profile: Vec<Vec<i8>> = (0..=FINAL_STOP).map(scores_of).collect();
    // So short a window cannot overflow 16 bits.
    let Ok(threshold) = i16::try_from(threshold) else { return Ok(()) };

    (0..rows.len().div_ceil(TASK_ROWS)).into_par_iter().for_each(|task| {
        let (first, end) =
            ((task * TASK_ROWS).saturating_sub(window - 1), rows.len().min((task + 1) * TASK_ROWS));
        // The sum that ends at a row and a column is at `column + end - row`.
        let mut diagonals = vec![0i16; columns.len() + end - first];
        for row in first..end {
            let sums = &mut diagonals[end - row..][..columns.len()];
            sums.iter_mut()
                .zip(&profile[usize::from(rows[row])])
                .for_each(|(sum, &score)| *sum += i16::from(score));
            if row >= first + window {
                let leaving = sums.iter_mut().skip(window).zip(&profile[usize::from(rows[row - window])]);
                leaving.for_each(|(sum, &score)| *sum -= i16::from(score));
            }
            if row < task * TASK_ROWS || !y_is_whole[row] {
                continue;
            }
            let runs = sums.chunks(RUN).zip((0..).step_by(RUN));
            for (run, start) in
                runs.filter(|(run, _)| run.iter().fold(0, |most, &sum| sum.max(most)) >= threshold)
            {
                for (&sum, column) in
                    run.iter().zip(start..).filter(|&(&sum, i)| sum >= threshold && x_is_whole[i])
                {
                    canvas.draw((column - window / 2) as u64, (row - window / 2) as u64, sum as u32, false);
                }
            }
        }
    });
    Ok(())
}

/// All residues, and for each whether the window that ends with it lies within one record.
fn join(database: &Database, window: usize) -> (Vec<u8>, Vec<bool>) {
    let records = (0..database.len()).map(|record| database.sequence(record));
    records
        .flat_map(|sequence| sequence.iter().zip(1..).map(|(&code, count)| (code, count >= window)))
        .unzip()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::align::testing::Case;
    use crate::engine::testing::seeded;

    proptest! {
        #![proptest_config(seeded(12))]

        #[test]
        fn running_sums_draw_what_plain_sums_do(seed: u64, window in 1..30usize, threshold in 1..40u32) {
            let case = Case::new(seed, [1, 4], [300, 700]);
            let (database, matrix) = (case.database(), &case.scoring.matrix);
            let (fast, plain) = (Canvas::new(&database, &database), Canvas::new(&database, &database));
            draw(&fast, [&database; 2], matrix, window, threshold).unwrap();
            let (mut windows, mut start) = (Vec::new(), 0);
            for record in &case.targets {
                windows.extend(record.windows(window).zip(start + (window as u64 - 1) / 2..));
                start += record.len() as u64;
            }
            for (a, x) in &windows {
                for (b, y) in &windows {
                    let score: i32 = a.iter().zip(*b).map(|(&a, &b)| matrix.score(a, b)).sum();
                    if score >= threshold as i32 {
                        plain.draw(*x, *y, score as u32, false);
                    }
                }
            }
            let [fast, plain] = [fast, plain].map(|canvas| canvas.finish([45, 60], false, String::new()).dots);
            prop_assert!(fast == plain);
        }
    }
}
