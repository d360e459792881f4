//! Fonts that show other signs than their letters. Read as it is stored, `5 µg` would be `5 mg`.

/// What the font Symbol shows for the codes from 0x20 to 0x7e, and from 0xa1 to 0xe5.
const SYMBOL_LOW: &str =
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑";
/// The boxes, ticks and bullets of Wingdings.
const WINGDINGS: [(u32, char); 9] = [
    (0x6c, '●'),
    (0x6f, '☐'),
    (0x71, '☐'),
    (0xa7, '▪'),
    (0xa8, '☐'),
    (0xfb, '✗'),
    (0xfc, '✓'),
    (0xfd, '☒'),
    (0xfe, '☑'),
];

/// The text as this font shows it.
pub(crate) fn as_shown(text: &str, font: &str) -> String {
    // LibreOffice numbers the fonts of one name.
    let font = font.trim_end_matches(|letter: char| letter.is_ascii_digit()).to_lowercase();
    let sign = |letter: char| {
        // Word moves these codes into the area for private use.
        let code = u32::from(letter).checked_sub(0xf000).filter(|code| *code < 0x100).unwrap_or(letter.into());
        match (font.as_str(), code) {
            ("symbol", 0x20..=0x7e) => SYMBOL_LOW.chars().nth(code as usize - 0x20),
            ("symbol", 0xa1..=0xe5) => SYMBOL_HIGH.chars().nth(code as usize - 0xa1),
            ("wingdings", _) => WINGDINGS.iter().find(|(own, _)| *own == code).map(|(_, sign)| *sign),
            _ => None,
        }
    };
    text.chars().map(|letter| sign(letter).unwrap_or(letter)).collect()
}
