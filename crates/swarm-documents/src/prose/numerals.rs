//! The numbers of a list's items, in the style in which the text refers to them.

const ROMAN: [(usize, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

/// `style` is how 1 is written: `a`, `A`, `i`, `I` or `01`. Any other gives plain digits.
pub(crate) fn numeral(number: usize, style: &str) -> String {
    match (style, number) {
        ("A" | "I", _) => numeral(number, &style.to_lowercase()).to_uppercase(),
        ("a", 1..=260) => char::from(b'a' + ((number - 1) % 26) as u8).to_string().repeat(number.div_ceil(26)),
        ("i", 1..4000) => {
            let mut left = number;
            let take = |(value, letters): (usize, &str)| {
                let times = left / value;
                left %= value;
                letters.repeat(times)
            };
            ROMAN.map(take).concat()
        }
        ("01", _) => format!("{number:02}"),
        _ => number.to_string(),
    }
}

/// How far each level of one list has counted.
#[derive(Default, Clone)]
pub(crate) struct Counters(Vec<Option<usize>>);

impl Counters {
    /// An item at this depth, after which the deeper levels start again.
    pub fn advance(&mut self, depth: usize, start: usize) {
        self.set(depth, self.at(depth).map_or(start, |number| number.saturating_add(1)));
    }

    pub fn set(&mut self, depth: usize, number: usize) {
        self.0.resize(depth, None);
        self.0.push(Some(number));
    }

    /// None if that level has had no item.
    pub fn at(&self, depth: usize) -> Option<usize> {
        self.0.get(depth).copied().flatten()
    }
}
