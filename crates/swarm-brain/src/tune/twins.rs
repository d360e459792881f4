//! Finds the rows whose tasks are the same or nearly so. An example would give its twin's answer away.

use std::collections::{BTreeMap, HashMap, HashSet};

/// Two tasks are near if they share so much of their pairs of neighbouring words.
const LEAST_OVERLAP: f64 = 0.7;
/// Tasks are compared only if they agree in one of these sketches. A pair at that overlap does 19 times in 20.
const SKETCHES: u64 = 11;
const HASHES_IN_A_SKETCH: u64 = 4;
/// Tasks that are made from one template are all near each other. No group may grow past this share of the rows.
const LARGEST_GROUP: f64 = 0.05;

/// The marks of a sentence say little. Other signs may be all that tells two tasks apart, as in sums.
const PUNCTUATION: &str = ".,;:!?'\"‘’“”…。，！？";

/// Its words and signs in lower case, with single spaces between.
pub(super) fn plain(task: &str) -> String {
    let mut spaced = String::new();
    for letter in task.chars() {
        match letter {
            _ if letter.is_alphanumeric() => spaced.push(letter),
            _ if PUNCTUATION.contains(letter) => spaced.push(' '),
            sign => spaced.extend([' ', sign, ' ']),
        }
    }
    spaced.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn hash_of(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn shuffled(hash: u64, seed: u64) -> u64 {
    let mixed = (hash ^ seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 31).wrapping_mul(0x94d0_49bb_1331_11eb)
}

/// In a script without spaces, each letter is a word.
fn pairs_of_words(plain: &str) -> HashSet<u64> {
    let is_a_word = |letter: char| letter.is_alphabetic() && !crate::text::is_spaced_letter(letter);
    let words: Vec<u64> = plain.split(' ').flat_map(|run| run.split_inclusive(is_a_word)).map(hash_of).collect();
    words.windows(2).map(|pair| shuffled(pair[0], pair[1])).collect()
}

struct Groups {
    leaders: Vec<usize>,
    sizes: Vec<usize>,
}

impl Groups {
    fn leader(&self, mut row: usize) -> usize {
        while self.leaders[row] != row {
            row = self.leaders[row];
        }
        row
    }

    fn join(&mut self, rows: [usize; 2], largest: usize) {
        let mut leaders = rows.map(|row| self.leader(row));
        leaders.sort_by_key(|leader| self.sizes[*leader]);
        let [smaller, larger] = leaders;
        if smaller != larger && self.sizes[smaller] + self.sizes[larger] <= largest {
            self.leaders[smaller] = larger;
            self.sizes[larger] += self.sizes[smaller];
        }
    }
}

/// The indices of the tasks, in groups that must stay together.
pub(super) fn groups(tasks: &[&str]) -> Vec<Vec<usize>> {
    let mut groups = Groups { leaders: (0..tasks.len()).collect(), sizes: vec![1; tasks.len()] };
    let texts: Vec<String> = tasks.iter().map(|task| plain(task)).collect();
    let mut firsts = HashMap::new();
    for (row, text) in texts.iter().enumerate() {
        groups.join([*firsts.entry(text).or_insert(row), row], usize::MAX);
    }

    let largest = ((tasks.len() as f64 * LARGEST_GROUP) as usize).max(2);
    let pairs: Vec<HashSet<u64>> = texts.iter().map(|text| pairs_of_words(text)).collect();
    for sketch in 0..SKETCHES {
        let mut firsts = HashMap::new();
        for (row, own) in pairs.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let least = |number| own.iter().map(|pair| shuffled(*pair, sketch * HASHES_IN_A_SKETCH + number + 1)).min();
            let first: usize = *firsts.entry((0..HASHES_IN_A_SKETCH).map(least).collect::<Vec<_>>()).or_insert(row);
            let shared = own.intersection(&pairs[first]).count();
            if shared as f64 >= LEAST_OVERLAP * (own.len() + pairs[first].len() - shared) as f64 {
                groups.join([first, row], largest);
            }
        }
    }
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    (0..tasks.len()).for_each(|row| members.entry(groups.leader(row)).or_default().push(row));
    members.into_values().collect()
}
