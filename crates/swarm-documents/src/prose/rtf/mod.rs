//! Rich Text Format.

mod body;
mod tokens;

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};

use self::body::{Body, ParagraphStyle};
use self::tokens::{Token, Tokens};
use super::symbol_fonts::as_shown;
use crate::error::{Error, Result};
use crate::{Document, Place};

const DEEPEST_GROUP: usize = 10_000;

/// The groups that hold no text of the document, beside all those that start with `\*`.
const NO_CONTENT: [&str; 15] = [
    "colortbl",
    "info",
    "pict",
    "sp",
    "shprslt",
    "nonshppict",
    "nonesttables",
    "listtable",
    "revtbl",
    "xe",
    "tc",
    "headerl",
    "headerf",
    "footerl",
    "footerf",
];
/// Those that start with `\*` and do hold some.
const OPTIONAL_CONTENT: [&str; 6] = ["footnote", "shpinst", "ud", "fldinst", "formfield", "ffl"];
/// In half points. Less only nudges letters into line.
const LEAST_RISE: i32 = 4;

/// The code page of each `\fcharset`.
const CODE_PAGES: [(i32, u16); 14] = [
    (77, 10000),
    (128, 932),
    (129, 949),
    (134, 936),
    (136, 950),
    (161, 1253),
    (162, 1254),
    (163, 1258),
    (177, 1255),
    (178, 1256),
    (186, 1257),
    (204, 1251),
    (222, 874),
    (238, 1250),
];

pub(crate) fn read(bytes: &[u8]) -> Result<Document> {
    let mut reader = Reader::default();
    let start = bytes.iter().position(|byte| *byte == b'{').unwrap_or_default();
    for token in Tokens(&bytes[start..]) {
        reader.take(token);
        if reader.outer_groups.is_empty() || reader.outer_groups.len() > DEEPEST_GROUP {
            break;
        }
    }
    if !reader.outer_groups.is_empty() {
        return Err(Error::damaged("its end is missing"));
    }
    let mut document = Document::default();
    if memchr::memmem::find(bytes, br"\moMath").is_some() {
        document.warnings.push("its equations are left out, which a copy as docx would keep".into());
    }
    document.add(Place::Whole, reader.finish());
    Ok(document)
}

/// Where a group's text goes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Destination {
    #[default]
    Body,
    ListMarker,
    Footnote,
    Fonts,
    Styles,
    /// A field's instruction, which is no text but may hold a form's answer.
    Instruction,
    Option,
    Nowhere,
}

/// What holds until a group's end.
#[derive(Clone, Copy, Default)]
struct Group {
    destination: Destination,
    /// Whether it started with `\*`, and its name is still to come.
    is_optional: bool,
    font: Option<i32>,
    style: i32,
    is_hidden: bool,
    is_raised: bool,
    is_struck: bool,
    /// How many bytes follow each `\u`, for readers that know no Unicode. The default is 1.
    fallback_length: Option<usize>,
    paragraph: ParagraphStyle,
}

/// A tick box or a list, while it is read.
#[derive(Default)]
struct FormField {
    kind: i32,
    /// Whether it is ticked, or which option is chosen.
    result: Option<i32>,
    default: i32,
    options: Vec<String>,
}

impl FormField {
    fn answer(self) -> String {
        // Word writes 25 for a field that is as it was made.
        let result = self.result.filter(|result| *result != 25).unwrap_or(self.default);
        match self.kind {
            1 => if result == 0 { "☐" } else { "☒" }.into(),
            2 => self.options.into_iter().nth(result.max(0) as usize).unwrap_or_default(),
            _ => String::new(),
        }
    }
}

#[derive(Default)]
struct Reader {
    group: Group,
    outer_groups: Vec<Group>,
    default_encoding: Option<&'static Encoding>,
    default_font: Option<i32>,
    font_encodings: HashMap<i32, &'static Encoding>,
    font_names: HashMap<i32, String>,
    heading_styles: HashMap<i32, usize>,
    form_field: FormField,
    /// Text that is not decoded yet, since a letter may have several bytes or two halves.
    bytes: Vec<u8>,
    first_half: Option<u16>,
    fallback_left: usize,
    was_raised: bool,
    body: Body,
    notes: Vec<String>,
}

impl Reader {
    fn take(&mut self, token: Token<'_>) {
        if !matches!(token, Token::Byte(_)) {
            self.decode_bytes();
            self.fallback_left = 0;
        }
        match token {
            Token::Byte(_) if self.fallback_left > 0 => self.fallback_left -= 1,
            Token::Byte(_) if self.group.destination == Destination::Nowhere => {}
            Token::Byte(byte) => self.bytes.push(byte),
            Token::GroupStart => self.outer_groups.push(self.group),
            Token::GroupEnd => {
                self.group = self.outer_groups.pop().unwrap_or_default();
                if self.form_field.kind != 0 && self.group.destination == Destination::Body {
                    let answer = std::mem::take(&mut self.form_field).answer();
                    self.body.text += &answer;
                }
            }
            Token::Control(..) if self.group.destination == Destination::Nowhere => {}
            Token::Control(word, number) => self.obey(word, number),
        }
    }

    fn obey(&mut self, word: &str, number: Option<i32>) {
        let is_unknown = std::mem::take(&mut self.group.is_optional) && !OPTIONAL_CONTENT.contains(&word);
        let is_on = number != Some(0);
        let value = number.unwrap_or(0);
        match word {
            _ if is_unknown || NO_CONTENT.contains(&word) => self.group.destination = Destination::Nowhere,
            "*" => self.group.is_optional = true,
            "fonttbl" => self.group.destination = Destination::Fonts,
            "stylesheet" => self.group.destination = Destination::Styles,
            "fldinst" | "formfield" => self.group.destination = Destination::Instruction,
            "fftype" => self.form_field.kind = value,
            "ffres" => self.form_field.result = number,
            "ffdefres" => self.form_field.default = value,
            "ffl" => {
                self.form_field.options.push(String::new());
                self.group.destination = Destination::Option;
            }
            "up" => self.group.is_raised = number.is_none_or(|rise| rise >= LEAST_RISE),
            "listtext" | "pntext" => self.group.destination = Destination::ListMarker,
            "footnote" => {
                self.notes.push(String::new());
                self.body.text += &format!("[^{}]", self.notes.len());
                self.group.destination = Destination::Footnote;
            }
            "ansicpg" => self.default_encoding = u16::try_from(value).ok().and_then(codepage::to_encoding),
            "deff" => self.default_font = number,
            "f" => self.group.font = number,
            "fcharset" => {
                let page = CODE_PAGES.iter().find(|(charset, _)| *charset == value);
                self.font_encodings
                    .extend(self.group.font.zip(page.and_then(|(_, page)| codepage::to_encoding(*page))));
            }
            "uc" => self.group.fallback_length = usize::try_from(value).ok(),
            "u" => self.write_code_unit(value as u16),
            "v" | "deleted" => self.group.is_hidden = is_on,
            "super" | "nosupersub" => self.group.is_raised = word == "super" && is_on,
            "strike" => self.group.is_struck = is_on,
            "plain" => {
                self.group = Group { font: None, is_hidden: false, is_raised: false, is_struck: false, ..self.group };
            }
            _ => self.obey_in_paragraph(word, value),
        }
    }

    fn obey_in_paragraph(&mut self, word: &str, value: i32) {
        let paragraph = &mut self.group.paragraph;
        let is_in_body = self.group.destination == Destination::Body;
        match word {
            "pard" => *paragraph = ParagraphStyle::default(),
            "s" => {
                self.group.style = value;
                paragraph.heading = self.heading_styles.get(&value).copied();
            }
            "outlinelevel" if (0..9).contains(&value) => paragraph.heading = Some(value as usize + 1),
            "ilvl" => paragraph.list_depth = value.clamp(0, 9) as usize,
            "intbl" => paragraph.is_in_table = true,
            "par" | "sect" | "page" if is_in_body => self.body.end_paragraph(*paragraph),
            "trowd" if is_in_body => self.body.cell_edges.clear(),
            "cellx" if is_in_body => self.body.cell_edges.push(value),
            "cell" if is_in_body => self.body.end_cell(),
            "row" if is_in_body => self.body.end_row(),
            _ => self.write(letter_named(word)),
        }
    }

    fn write_code_unit(&mut self, unit: u16) {
        self.fallback_left = self.group.fallback_length.unwrap_or(1);
        if (0xD800..0xDC00).contains(&unit) {
            self.first_half = Some(unit);
        } else {
            let units: Vec<u16> = self.first_half.take().into_iter().chain([unit]).collect();
            self.write(&String::from_utf16_lossy(&units));
        }
    }

    fn decode_bytes(&mut self) {
        if self.bytes.is_empty() {
            return;
        }
        let of_font = self.group.font.or(self.default_font).and_then(|font| self.font_encodings.get(&font).copied());
        let encoding = of_font.or(self.default_encoding).unwrap_or(WINDOWS_1252);
        let bytes = std::mem::take(&mut self.bytes);
        self.write(&encoding.decode_without_bom_handling(&bytes).0);
    }

    fn write(&mut self, text: &str) {
        if text.is_empty() || self.group.is_hidden {
            return;
        }
        let font = self.group.font.or(self.default_font).and_then(|font| self.font_names.get(&font));
        let text = &match font.filter(|_| matches!(self.group.destination, Destination::Body | Destination::Footnote)) {
            Some(font) => as_shown(text, font),
            None => text.into(),
        };
        match self.group.destination {
            Destination::Fonts => {
                let name = self.font_names.entry(self.group.font.unwrap_or_default()).or_default();
                *name += text.trim_end_matches(';');
            }
            Destination::Option => self.form_field.options.last_mut().into_iter().for_each(|option| *option += text),
            Destination::Body => {
                let has_words = !text.trim().is_empty();
                let is_raised = self.group.is_raised && has_words;
                if !std::mem::replace(&mut self.was_raised, is_raised) && is_raised {
                    self.body.text.push('^');
                }
                let strike = if self.group.is_struck && has_words { "~~" } else { "" };
                self.body.text.extend([strike, text, strike]);
            }
            Destination::ListMarker => self.body.marker += text,
            Destination::Footnote => self.notes.last_mut().into_iter().for_each(|note| *note += text),
            Destination::Styles => {
                let name = text.trim().trim_end_matches(';').to_lowercase();
                let level = name.strip_prefix("heading ").and_then(|level| level.parse().ok());
                self.heading_styles.extend(level.map(|level| (self.group.style, level)));
            }
            Destination::Instruction | Destination::Nowhere => {}
        }
    }

    fn finish(self) -> String {
        let notes = (1..).zip(&self.notes).map(|(number, note)| format!("\n\n[^{number}]: {}", note.trim()));
        self.body.finish().replace("~~~~", "") + &notes.collect::<String>()
    }
}

fn letter_named(word: &str) -> &'static str {
    match word {
        "line" | "par" | "nestrow" => "\n",
        "tab" | "nestcell" => "\t",
        "emspace" | "enspace" | "qmspace" => " ",
        "~" => "\u{a0}",
        "_" => "-",
        "emdash" => "—",
        "endash" => "–",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        _ => "",
    }
}
