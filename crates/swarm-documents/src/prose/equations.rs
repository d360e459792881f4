//! Writes the parts of an equation on one line. Without their marks, a half would read as 12.

/// In brackets, unless it is one number or one name.
fn grouped(part: &str) -> String {
    let part = part.trim();
    let is_single =
        part.chars().all(|letter| letter.is_ascii_digit() || letter == '.') || part.chars().all(char::is_alphabetic);
    if is_single { part.into() } else { format!("({part})") }
}

/// The brackets keep a whole number before it apart.
pub(crate) fn fraction(above: &str, below: &str) -> String {
    format!("({}/{})", grouped(above), grouped(below))
}

/// Either may be empty.
pub(crate) fn scripted(base: &str, lower: &str, upper: &str) -> String {
    let marked =
        |mark: char, part: &str| if part.is_empty() { String::new() } else { format!("{mark}{}", grouped(part)) };
    format!("{base}{}{}", marked('_', lower), marked('^', upper))
}

/// A square root has no degree.
pub(crate) fn root(degree: &str, radicand: &str) -> String {
    if degree.is_empty() { format!("√({radicand})") } else { format!("({radicand})^{}", fraction("1", degree)) }
}
