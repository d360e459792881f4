//! Rewrites a Word file so that what Word only works out or draws stands in it as plain text.
//!
//! The library would renumber clauses, run an equation's digits together, read the font Symbol as Latin letters and
//! keep a deleted row.

use std::io::{Cursor, Write};
use std::ops::Range;

use quick_xml::escape::escape;
use roxmltree::Node;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::nodes::{child, value_of};
use super::numbering::Numbering;
use crate::archive::{Archive, attribute, parse_xml};
use crate::error::{Error, Result};
use crate::prose::{equations, symbol_fonts};

const BODY: &str = "word/document.xml";
/// In half points. Less only nudges letters into line.
const LEAST_RISE: i32 = 4;

/// Some bytes of the XML, and what stands there instead.
type Edit = (Range<usize>, String);

/// Also gives a warning if the file has to stay as it is.
pub(super) fn spell_out(bytes: Vec<u8>) -> Result<(Vec<u8>, Option<String>)> {
    let mut archive = Archive::open(&bytes)?;
    // The library finds a body under another name, and says what is wrong with one that is damaged.
    let [body, styles, numbering] = [BODY, "word/styles.xml", "word/numbering.xml"]
        .map(|name| archive.text(name).unwrap_or_else(|_| "<none/>".into()));
    let (Ok(parsed), Ok(styles), Ok(numbering)) = (parse_xml(&body), parse_xml(&styles), parse_xml(&numbering)) else {
        return Ok((bytes, Some("its XML is damaged, so text may be missing, or numbered wrongly".into())));
    };
    let mut edits = Vec::new();
    let root = parsed.root_element();
    let prefix = root.tag_name().namespace().and_then(|own| root.lookup_prefix(own)).map(|prefix| format!("{prefix}:"));
    let numbering = Numbering::new(styles.root_element(), numbering.root_element());
    Editor { prefix: prefix.unwrap_or_default(), numbering, edits: &mut edits }.visit(root);
    if edits.is_empty() {
        return Ok((bytes, None));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut edited = String::new();
    let mut done = 0;
    for (range, text) in edits {
        if range.start >= done {
            edited.extend([&body[done..range.start], &text]);
            done = range.end;
        }
    }
    Ok((with_body(&bytes, &(edited + &body[done..])).map_err(Error::damaged)?, None))
}

fn with_body(bytes: &[u8], body: &str) -> zip::result::ZipResult<Vec<u8>> {
    let mut old = ZipArchive::new(Cursor::new(bytes))?;
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in (0..old.len()).filter(|index| Some(*index) != old.index_for_name(BODY)).collect::<Vec<_>>() {
        new.raw_copy_file(old.by_index_raw(index)?)?;
    }
    new.start_file(BODY, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
    new.write_all(body.as_bytes())?;
    Ok(new.finish()?.into_inner())
}

struct Editor<'a, 'e> {
    /// That of Word's own elements, with its colon.
    prefix: String,
    numbering: Numbering<'a>,
    edits: &'e mut Vec<Edit>,
}

impl<'a> Editor<'a, '_> {
    fn visit(&mut self, node: Node<'a, 'a>) {
        let is_deleted = |marks: Option<Node<'_, '_>>| marks.and_then(|marks| child(marks, "del")).is_some();
        match node.tag_name().name() {
            // The second copy of a text box, and how things were before a tracked change.
            "Fallback" | "pPrChange" | "rPrChange" | "del" | "moveFrom" => return,
            "tr" if is_deleted(child(node, "trPr")) => return self.edits.push((node.range(), String::new())),
            "oMath" | "oMathPara" => return self.edits.push((node.range(), self.run(&equation(node)))),
            "pPr" if !is_deleted(child(node, "rPr")) => self.write_label(node),
            "r" => self.write_as_shown(node),
            _ => {}
        }
        node.children().for_each(|inner| self.visit(inner));
    }

    fn run(&self, text: &str) -> String {
        format!(r#"<{0}r><{0}t xml:space="preserve">{1}</{0}t></{0}r>"#, self.prefix, escape(text))
    }

    fn write_label(&mut self, properties: Node<'a, 'a>) {
        let Some(label) = self.numbering.next_label(properties) else { return };
        let Some(last) = properties.last_element_child() else { return };
        let place = child(properties, "numPr").map_or(last.range().end..last.range().end, |own| own.range());
        self.edits.push((place, format!(r#"<{0}numPr><{0}numId {0}val="0"/></{0}numPr>"#, self.prefix)));
        self.edits.push((properties.range().end..properties.range().end, self.run(&format!("{label} "))));
    }

    fn write_as_shown(&mut self, run: Node<'a, 'a>) {
        let Some(properties) = child(run, "rPr") else { return };
        if value_of(properties, "position").and_then(|rise| rise.parse().ok()) >= Some(LEAST_RISE) {
            let raised = format!(r#"<{0}vertAlign {0}val="superscript"/>"#, self.prefix);
            self.edits.extend(child(properties, "position").map(|position| (position.range(), raised)));
        }
        let Some(font) = child(properties, "rFonts").and_then(|fonts| attribute(fonts, "ascii")) else { return };
        for text in run.children().filter(|node| node.tag_name().name() == "t").filter_map(|node| node.first_child()) {
            let stored = text.text().unwrap_or_default();
            let shown = symbol_fonts::as_shown(stored, font);
            self.edits.extend((shown != stored).then(|| (text.range(), escape(&shown).into())));
        }
    }
}

fn equation(node: Node<'_, '_>) -> String {
    let part = |name| child(node, name).map(equation).unwrap_or_default();
    let all = |name: &str, between: &str| {
        node.children().filter(|inner| inner.tag_name().name() == name).map(equation).collect::<Vec<_>>().join(between)
    };
    let sign = |holder, name, usual| child(node, holder).and_then(|holder| value_of(holder, name)).unwrap_or(usual);
    match node.tag_name().name() {
        "t" => node.text().unwrap_or_default().into(),
        "del" => String::new(),
        "f" => equations::fraction(&part("num"), &part("den")),
        "sSup" | "sSub" | "sSubSup" => equations::scripted(&part("e"), &part("sub"), &part("sup")),
        "limLow" => equations::scripted(&part("e"), &part("lim"), ""),
        "rad" => equations::root(&part("deg"), &part("e")),
        "nary" => {
            format!("{} {}", equations::scripted(sign("naryPr", "chr", "∫"), &part("sub"), &part("sup")), part("e"))
        }
        "d" => [sign("dPr", "begChr", "("), &all("e", sign("dPr", "sepChr", "|")), sign("dPr", "endChr", ")")].concat(),
        "func" => format!("{} {}", part("fName"), part("e")),
        "m" => all("mr", "; "),
        "mr" => all("e", ", "),
        "eqArr" => all("e", "; "),
        "oMathPara" => all("oMath", "; "),
        _ => node.children().map(equation).collect(),
    }
}
