//! EPUB: the chapters of a book, in the order in which they are read.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::html::{self, Title};
use crate::archive::{Archive, attribute, parse_xml};
use crate::error::{Error, Result};
use crate::markdown::Markdown;
use crate::{Document, Options, Place};

pub(crate) fn read(bytes: &[u8], options: &Options) -> Result<Document> {
    let mut archive = Archive::open(bytes)?;
    let package_path = package_path(&mut archive)?;
    let package = archive.text(&package_path)?;
    let package = parse_xml(&package)?;
    let named = |name| package.descendants().filter(move |node| node.tag_name().name() == name);
    let mut files: HashMap<_, _> =
        named("item").filter_map(|item| item.attribute("id").zip(item.attribute("href"))).collect();
    // Fonts alone are often obscured in a book that anyone can read.
    let encrypted_files = archive.text("META-INF/encryption.xml").unwrap_or_default();

    let mut document = Document::default();
    let mut markdown = Markdown::default();
    for chapter in named("itemref").filter_map(|item| files.remove(item.attribute("idref")?)) {
        let path = resolve(&package_path, chapter);
        if encrypted_files.contains(&path) {
            return Err(Error::new("it is encrypted against copying", "use a copy that has no DRM"));
        }
        match archive.bytes(&path).and_then(|bytes| html::decode(&bytes, options.encoding)) {
            Ok(source) => markdown.paragraph(&html::to_markdown(&with_end_tags(&source), Title::LeftOut)),
            Err(error) => document.warnings.push(format!("the chapter {path} is left out, since {error}")),
        }
    }
    let text = markdown.finish();
    let mut titled = Markdown::default();
    if !text.is_empty() {
        let author = named("creator").filter_map(|creator| creator.text()).collect::<Vec<_>>().join(", ");
        titled.heading(1, named("title").find_map(|title| title.text()).unwrap_or_default());
        titled.paragraph(&author);
        titled.paragraph(&text);
    }
    document.add(Place::Whole, titled.finish());
    Ok(document)
}

fn package_path(archive: &mut Archive<'_>) -> Result<String> {
    let container = archive.text("META-INF/container.xml")?;
    let container = parse_xml(&container)?;
    let path = container.descendants().find_map(|node| attribute(node, "full-path"));
    path.map(String::from).ok_or_else(|| Error::damaged("it does not say where its chapters are"))
}

fn resolve(from_file: &str, link: &str) -> String {
    let link = percent_decode_str(link).decode_utf8_lossy();
    let mut parts: Vec<&str> = from_file.split('/').collect();
    parts.pop();
    for part in link.split('/') {
        match part {
            ".." => drop(parts.pop()),
            "." | "" => {}
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// Chapters are XHTML, where `<title/>` is closed. Read as HTML, it would swallow the whole chapter.
fn with_end_tags(source: &str) -> String {
    let mut html = String::with_capacity(source.len());
    for piece in source.split_inclusive('>') {
        html += piece;
        let tag = piece.rsplit_once('<').map_or("", |(_, tag)| tag);
        let name = tag.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
        if tag.ends_with("/>") && !matches!(name, "" | "br") {
            html += &format!("</{name}>");
        }
    }
    html
}
