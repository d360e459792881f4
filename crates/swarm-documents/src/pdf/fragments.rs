//! Joins glyphs into stretches of text that have no wide gap. A PDF need not draw its spaces.

use unicode_normalization::char::is_combining_mark;

use super::marks::{Glyph, Rule};
use super::spelling::{accent, as_typed, is_right_to_left};

/// These are shares of the font's size. Kerning stays below the first, and the spaces of justified text below the second.
const NARROWEST_SPACE: f64 = 0.14;
const WIDEST_SPACE: f64 = 0.9;
/// Raised and lowered letters stay within this of their line.
pub(super) const GREATEST_SHIFT: f64 = 0.5;

/// Some words on one line. They are a line of a paragraph, or of a table's cell.
#[derive(Debug, Clone)]
pub(super) struct Fragment {
    /// Each after whether a space was drawn before it.
    glyphs: Vec<(bool, Glyph)>,
    pub left: f64,
    pub right: f64,
    /// These are of its largest letter.
    pub baseline: f64,
    pub size: f64,
    pub angle: i32,
}

/// `rules_down` are sorted by their position.
pub(super) fn fragments(glyphs: Vec<Glyph>, rules_down: &[Rule]) -> Vec<Fragment> {
    let mut fragments: Vec<Fragment> = Vec::new();
    let mut follows_a_space = false;
    for glyph in glyphs {
        if glyph.text.trim().is_empty() {
            follows_a_space |= !glyph.text.is_empty();
            continue;
        }
        let follows_a_space = std::mem::take(&mut follows_a_space);
        match fragments.last_mut().filter(|fragment| fragment.goes_on_with(&glyph, rules_down)) {
            Some(fragment) => fragment.add(follows_a_space, glyph),
            None => fragments.push(Fragment::of(glyph)),
        }
    }
    fragments
}

impl Fragment {
    fn of(glyph: Glyph) -> Self {
        let Glyph { left, right, baseline, size, angle, .. } = glyph;
        Self { glyphs: vec![(false, glyph)], left, right, baseline, size, angle }
    }

    pub fn letters(&self) -> usize {
        self.glyphs.len()
    }

    fn goes_on_with(&self, glyph: &Glyph, rules_down: &[Rule]) -> bool {
        let size = self.size.max(glyph.size);
        let is_on_its_line =
            glyph.angle == self.angle && (glyph.baseline - self.baseline).abs() < GREATEST_SHIFT * size;
        let goes_back = glyph.left < self.glyphs.last().map_or(self.left, |(_, last)| last.left) - 0.6 * size;
        is_on_its_line && !goes_back && !self.is_parted_from(glyph.left, glyph.size, rules_down)
    }

    /// Whether a wide gap or a table's line lies between it and what starts at `left`.
    pub fn is_parted_from(&self, left: f64, size: f64, rules_down: &[Rule]) -> bool {
        let gap = (left - self.right) / self.size.max(size);
        let is_ruled = || {
            let from_here = &rules_down[rules_down.partition_point(|rule| rule.position < self.right)..];
            let middle = self.baseline - 0.3 * self.size;
            let mut between = from_here.iter().take_while(|rule| rule.position < left);
            between.any(|rule| (rule.start..rule.end).contains(&middle))
        };
        gap > WIDEST_SPACE || gap > NARROWEST_SPACE && self.angle == 0 && is_ruled()
    }

    fn add(&mut self, follows_a_space: bool, glyph: Glyph) {
        self.left = self.left.min(glyph.left);
        self.right = self.right.max(glyph.right);
        if glyph.size > 1.1 * self.size {
            self.size = glyph.size;
            self.baseline = glyph.baseline;
        }
        let Some((_, last)) = self.glyphs.last_mut() else { return };
        let lies_on_the_last = glyph.left.midpoint(glyph.right) < last.right && last.left < glyph.right;
        match (accent(&last.text), accent(&glyph.text)) {
            (Some(accent), None) if glyph.left < last.left.midpoint(last.right) => {
                *last = Glyph { text: format!("{}{accent}", glyph.text.replace('ı', "i")), ..glyph };
            }
            (None, Some(accent)) if lies_on_the_last => last.text.push(accent),
            // Bold is sometimes faked by drawing each letter twice.
            _ if glyph.text == last.text && (glyph.left - last.left).abs() < 0.25 * (last.right - last.left) => {}
            _ => self.glyphs.push((follows_a_space, glyph)),
        }
    }

    /// Takes in a fragment that starts no further left.
    pub fn absorb(&mut self, other: Self) {
        let is_drawn_again = |own: &[(bool, Glyph)]| {
            let is_same = |((_, own), (_, other)): (&(bool, Glyph), &(bool, Glyph))| {
                own.text == other.text && (own.left - other.left).abs() < 0.15 * own.size
            };
            own.iter().zip(&other.glyphs).all(is_same)
        };
        if self.glyphs.len().checked_sub(other.glyphs.len()).is_some_and(|start| is_drawn_again(&self.glyphs[start..]))
        {
            return;
        }
        let overlaps = other.left < self.right - self.size;
        self.right = self.right.max(other.right);
        let first = self.glyphs.len();
        self.glyphs.extend(other.glyphs);
        self.glyphs[first].0 = overlaps;
    }

    pub fn text(&self) -> String {
        let mut glyphs: Vec<&(bool, Glyph)> = self.glyphs.iter().collect();
        let runs_leftwards = glyphs.iter().any(|(_, glyph)| glyph.text.contains(is_right_to_left));
        let mut clusters = Vec::new();
        if runs_leftwards {
            clusters = with_marks_on_their_letters(&self.glyphs);
            glyphs = clusters.iter().collect();
        }
        let narrowest_space = self.letter_spacing() + NARROWEST_SPACE * self.size;
        let mut pieces = Vec::with_capacity(clusters.len().max(glyphs.len()) * 2);
        let mut end = f64::INFINITY;
        let mut last: Option<&Glyph> = None;
        for (follows_a_space, glyph) in glyphs {
            let gap = glyph.left - end;
            if gap > narrowest_space || *follows_a_space && !runs_leftwards {
                pieces.push(" ");
            } else if last.is_some_and(|last| is_exponent(last, glyph)) {
                pieces.push("^");
            }
            pieces.push(&glyph.text);
            end = if last.is_some() { end.max(glyph.right) } else { glyph.right };
            last = Some(glyph);
        }
        as_typed(&pieces)
    }

    /// The gap that a heading in spaced capitals has between all its letters.
    fn letter_spacing(&self) -> f64 {
        let gaps = self.glyphs.windows(2).map(|pair| pair[1].1.left - pair[0].1.right);
        let is_a_word =
            self.glyphs.iter().filter(|(_, glyph)| glyph.text.starts_with(char::is_alphabetic)).count() >= 4;
        let narrowest = if is_a_word { gaps.fold(f64::INFINITY, f64::min) } else { 0.0 };
        // Kerning takes a little from some of the gaps.
        if narrowest > 0.03 * self.size { narrowest + 0.08 * self.size } else { 0.0 }
    }
}

/// Without a mark, 10² would read as 102, and so would 10 with a footnote.
fn is_exponent(before: &Glyph, glyph: &Glyph) -> bool {
    let is_raised = before.baseline - glyph.baseline > 0.2 * before.size && glyph.size < 0.9 * before.size;
    is_raised
        && before.text.ends_with(|letter: char| letter.is_ascii_digit())
        && !glyph.text.starts_with(char::is_alphabetic)
}

/// From left to right. Programs draw Hebrew and Arabic in either direction, and vowels before or after their letters.
fn with_marks_on_their_letters(glyphs: &[(bool, Glyph)]) -> Vec<(bool, Glyph)> {
    let (marks, mut letters): (Vec<_>, Vec<_>) =
        glyphs.iter().cloned().partition(|(_, glyph)| glyph.text.chars().all(is_combining_mark));
    letters.sort_by(|(_, one), (_, other)| one.left.total_cmp(&other.left));
    for (_, mark) in marks {
        let after = letters.partition_point(|(_, letter)| letter.left <= mark.left + 0.1 * mark.size);
        if let Some((_, letter)) = letters.get_mut(after.saturating_sub(1)) {
            letter.text += &mark.text;
        }
    }
    letters
}
