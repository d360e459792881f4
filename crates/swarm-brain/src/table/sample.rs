//! Draws some rows that stand for all.

use super::{Format, Table};
use crate::Problem;
use crate::stable::mix;

impl Table {
    /// Keeps so many rows. The rows are sorted by their size and cut into as many equal groups, and the seed picks one
    /// of each, so the sample has its share of the long ones.
    pub(crate) fn keep_sample(&mut self, rows: usize, seed: u64) -> Result<(), Problem> {
        if rows == 0 {
            return Err(Problem::wrong_choice("rows", "a sample of no rows tells nothing", "take at least one"));
        }
        let mut sized = Vec::new();
        self.read(|row| {
            let size = match &self.format {
                Format::Folder(_) => std::fs::metadata(&row.cells[0]).map_or(0, |file| file.len() as usize),
                _ => self.task_of(&row).len(),
            };
            sized.push((size, mix(&(seed, row.number)), row.number));
            true
        })?;
        sized.sort_unstable();
        let rows = rows.min(sized.len());
        let pick = |group: usize| {
            let members = &sized[group * sized.len() / rows..(group + 1) * sized.len() / rows];
            members.iter().min_by_key(|(_, lot, _)| lot).map(|(.., number)| *number)
        };
        let mut numbers: Vec<u32> = (0..rows).filter_map(pick).collect();
        numbers.sort_unstable();
        self.numbers = Some(numbers.into());
        Ok(())
    }

    /// With those that a sample leaves out.
    pub(crate) fn rows_in_file(&self) -> usize {
        self.rows
    }
}
