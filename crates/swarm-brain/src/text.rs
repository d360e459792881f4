//! Small jobs on text that every part needs.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use text_splitter::{ChunkConfig, TextSplitter};

/// Tasks and results are shared by many signals, and never changed.
pub(crate) type Text = Arc<str>;

/// That of `Limits.FileSize`.
pub(crate) const DEFAULT_FILE_SIZE: usize = 32 << 20;

/// Opens a text file as UTF-8, heeding a byte order mark.
pub(crate) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    crate::home::open_to_read(path).map(as_utf8)
}

/// Reads bytes as UTF-8, heeding a byte order mark.
pub(crate) fn as_utf8(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Cuts a text into pieces of at most `size` characters, at the largest breaks that allow it.
///
/// For each piece the splitter looks ahead to the next break of each kind, which in a text without one is the end. So
/// it is shown a window at a time, and only the pieces that start in the window's first half are kept.
pub(crate) fn pieces(mut text: &str, size: usize, overlap: usize) -> Vec<&str> {
    let config = ChunkConfig::new(size).with_overlap(overlap).unwrap_or_else(|_| ChunkConfig::new(size));
    let splitter = TextSplitter::new(config);
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let end = text.floor_char_boundary(size.saturating_mul(16));
        let mut next = end;
        for (start, piece) in splitter.chunk_indices(&text[..end]) {
            if start > end / 2 && end < text.len() {
                next = start;
                break;
            }
            pieces.push(piece);
        }
        text = &text[next..];
    }
    pieces
}

/// Reads a text file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("it is larger than {}", size(limit))));
    }
    decode(bytes)
}

pub(crate) fn decode(bytes: Vec<u8>) -> io::Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line =
            1 + error.as_bytes()[..error.utf8_error().valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8 text; save the file as UTF-8"))
    })
}

pub(crate) fn size(bytes: usize) -> String {
    bytesize::ByteSize(bytes as u64).to_string()
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase)
}

/// Whether two names differ only in letter case, spaces, `_` and `-`.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    folded(a).eq(folded(b))
}

/// The known name that is most like `name`, if any is like it at all.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = folded(name).take(100).collect();
    let likeness = |other: &str| {
        let other: String = folded(other).collect();
        let contained = name.len().min(other.len()) >= 3 && (other.contains(&name) || name.contains(&other));
        strsim::normalized_damerau_levenshtein(&name, &other) + if contained { 0.3 } else { 0.0 }
    };
    let scored = known.into_iter().map(|other| (likeness(other), other));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}

/// A hint that offers the nearest known name, or else lists them.
pub(crate) fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(name, known.clone()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("use one of {}", listing(known)),
    }
}

pub(crate) fn listing<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().take(50).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// The start of a text, on one line.
pub(crate) fn excerpt(text: &str, length: usize) -> String {
    let mut characters = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut start: String = characters.by_ref().take(length).collect();
    start.extend(characters.next().map(|_| '…'));
    start
}

/// What stands in a text's first Markdown code fence. A fence that is never closed runs to the end.
pub(crate) fn fenced(text: &str) -> Option<&str> {
    let opening = &text[text.find("```")?..];
    let (fence, rest) = opening.split_at(opening.len() - opening.trim_start_matches('`').len());
    let (first_line, body) = rest.split_once('\n').unwrap_or((rest, ""));
    if let Some((inline, _)) = first_line.split_once(fence) {
        return Some(inline.trim_start_matches("json").trim());
    }
    let closes = |&(at, _): &(usize, &str)| {
        body[at..].trim_start_matches(['`', ' ', '\r']).chars().next().is_none_or(|c| c == '\n')
    };
    let at_line_start =
        |&(at, _): &(usize, &str)| body[..at].trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n');
    let end =
        body.match_indices(fence).find(at_line_start).or_else(|| body.rmatch_indices(fence).next().filter(closes));
    Some(body[..end.map_or(body.len(), |(at, _)| at)].trim_end())
}

/// Whether it is a letter of a script that has spaces between its words. Korean has none before its particles.
pub(crate) fn is_spaced_letter(letter: char) -> bool {
    letter.is_alphabetic() && !matches!(letter, '\u{e00}'..='\u{17ff}' | '\u{2e80}'..='\u{d7af}' | '\u{20000}'..)
}

/// A text as a value in YAML, in the plainest form that reads back the same. A block's lines get this `indent`.
pub(crate) fn yaml_scalar(text: &str, indent: usize) -> String {
    let is_tame = |letter: char| !letter.is_control() && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}');
    let is_plain = text.starts_with(char::is_alphanumeric)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.eq_ignore_ascii_case("null");
    let is_block = text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with(char::is_whitespace)
        && text.chars().all(|letter| letter == '\n' || is_tame(letter));
    match text.chars().all(is_tame) {
        true if is_plain => text.into(),
        true => format!("'{}'", text.replace('\'', "''")),
        false if is_block => {
            let indented = |line: &str| format!("\n{}{line}", " ".repeat(if line.is_empty() { 0 } else { indent }));
            format!("|-{}", text.split('\n').map(indented).collect::<String>())
        }
        false => {
            let escaped = |letter: char| match letter {
                '"' | '\\' => format!("\\{letter}"),
                '\n' => "\\n".into(),
                _ if is_tame(letter) => letter.into(),
                _ => format!("\\u{:04x}", u32::from(letter)),
            };
            format!("\"{}\"", text.chars().map(escaped).collect::<String>())
        }
    }
}
