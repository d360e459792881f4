//! The files of Word and PowerPoint.

mod nodes;
mod numbering;
mod spelling_out;

use std::io::Cursor;

use office_oxide::DocumentFormat;
use office_oxide::ir::{DocumentIR, Element, HeaderFooter, InlineContent, List, Note, TableCell, VerticalAlign};

use crate::error::{Error, Result};
use crate::markdown::{Cell, Markdown};
use crate::{Document, Place};

/// The title of the section that the library adds after the last slide, with the words of the slides' background.
const MASTER_TEXT: &str = "Slide Master";

pub(crate) fn read_docx(bytes: Vec<u8>) -> Result<Document> {
    let (bytes, warning) = spelling_out::spell_out(bytes)?;
    let (parsed, mut document) = parse(bytes, DocumentFormat::Docx)?;
    document.warnings.extend(warning);
    let mut markdown = Markdown::default();
    // Each section repeats the header and the footer of the one before.
    let mut margins_so_far = Vec::new();
    let mut write_margins = |margins: [&Option<HeaderFooter>; 2], markdown: &mut Markdown| {
        for text in margins.into_iter().flatten().map(|margin| text_of_blocks(&margin.content)) {
            if !margins_so_far.contains(&text) {
                markdown.paragraph(&text);
                margins_so_far.push(text);
            }
        }
    };
    for section in &parsed.sections {
        write_margins([&section.first_page_header, &section.header], &mut markdown);
        write_blocks(&section.elements, &mut markdown);
        write_margins([&section.first_page_footer, &section.footer], &mut markdown);
    }
    document.add(Place::Whole, markdown.finish());
    Ok(document)
}

pub(crate) fn read_pptx(bytes: Vec<u8>) -> Result<Document> {
    let (mut parsed, mut document) = parse(bytes, DocumentFormat::Pptx)?;
    parsed.sections.pop_if(|last| last.title.as_deref() == Some(MASTER_TEXT));
    for (number, slide) in (1..).zip(&parsed.sections) {
        let mut markdown = Markdown::default();
        write_blocks(&slide.elements, &mut markdown);
        let notes = text_of_blocks(slide.speaker_notes.as_deref().unwrap_or_default());
        if !notes.is_empty() {
            markdown.paragraph(&format!("Notes: {notes}"));
        }
        document.add(Place::Page(number), markdown.finish());
    }
    Ok(document)
}

/// The second value has only the warnings so far.
fn parse(bytes: Vec<u8>, format: DocumentFormat) -> Result<(DocumentIR, Document)> {
    let file = office_oxide::Document::from_reader(Cursor::new(bytes), format).map_err(Error::damaged)?;
    let parsed = file.to_ir();
    if parsed.metadata.text_truncated {
        return Err(Error::damaged("only a part of its text can be read"));
    }
    let warnings = file.damage().into_iter().map(|damage| match damage.part {
        Some(part) => format!("its part {part} is damaged: {}", damage.detail),
        None => format!("a part of it is damaged: {}", damage.detail),
    });
    Ok((parsed, Document { warnings: warnings.collect(), ..Document::default() }))
}

fn write_blocks(elements: &[Element], markdown: &mut Markdown) {
    for element in elements {
        match element {
            Element::Heading(heading) => markdown.heading(heading.level.into(), &text_of(&heading.content)),
            Element::Paragraph(paragraph) => markdown.paragraph(&text_of(&paragraph.content)),
            Element::List(list) => write_list(list, 0, markdown),
            Element::Table(table) => {
                markdown.paragraph(table.caption.as_deref().unwrap_or_default());
                markdown.table(table.rows.iter().map(|row| row.cells.iter().map(cell_of).collect()).collect());
            }
            Element::Image(image) => markdown.paragraph(image.alt_text.as_deref().unwrap_or_default()),
            Element::TextBox(text_box) => write_blocks(&text_box.content, markdown),
            Element::Footnote(note) => write_note(note, "", markdown),
            Element::Endnote(note) => write_note(note, "e", markdown),
            Element::CodeBlock(code) => markdown.code(&code.content),
            _ => {}
        }
    }
}

fn write_list(list: &List, depth: usize, markdown: &mut Markdown) {
    for (number, item) in (u64::from(list.start_number.unwrap_or(1))..).zip(&list.items) {
        let marker = if list.ordered { format!("{number}.") } else { "-".into() };
        markdown.list_item(depth, &marker, &text_of_blocks(&item.content));
        item.nested.iter().for_each(|nested| write_list(nested, depth + 1, markdown));
    }
}

/// A note with an author is a reviewer's comment, and no part of the text.
fn write_note(note: &Note, kind: &str, markdown: &mut Markdown) {
    let text = text_of_blocks(&note.content);
    if note.author.is_none() && !text.is_empty() {
        markdown.paragraph(&format!("[^{kind}{}]: {text}", note.id));
    }
}

fn cell_of(cell: &TableCell) -> Cell {
    Cell { text: text_of_blocks(&cell.content), columns: cell.col_span as usize, rows: cell.row_span as usize }
}

fn text_of_blocks(elements: &[Element]) -> String {
    let mut markdown = Markdown::default();
    write_blocks(elements, &mut markdown);
    markdown.finish()
}

/// Without a mark, 10² would read as 102, and a struck price as a valid one.
fn text_of(content: &[InlineContent]) -> String {
    let text_of_one = |inline: &InlineContent| match inline {
        InlineContent::Text(span) if span.text.trim().is_empty() => span.text.clone(),
        InlineContent::Text(span) if span.strikethrough => format!("~~{}~~", span.text),
        InlineContent::Text(span) if span.vertical_align == Some(VerticalAlign::Superscript) => {
            format!("^{}", span.text)
        }
        InlineContent::Text(span) => span.text.clone(),
        InlineContent::LineBreak => "\n".into(),
        InlineContent::FootnoteRef(note) => format!("[^{}]", note.note_id),
        InlineContent::EndnoteRef(note) => format!("[^e{}]", note.note_id),
        _ => String::new(),
    };
    content.iter().map(text_of_one).collect::<String>().replace("~~~~", "")
}
