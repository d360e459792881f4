//! A mail as it is saved in an `.eml` file, with the documents that are attached to it.

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use super::html::{self, Title};
use crate::error::{Error, Result};
use crate::markdown::Markdown;
use crate::{Document, Options, Place, listed_pages};

/// Reads a file's bytes, given the ending of its name.
type ReadFile<'a> = &'a dyn Fn(Vec<u8>, &str) -> Result<Document>;

pub(crate) fn read(bytes: &[u8], options: &Options, read_file: ReadFile<'_>) -> Result<Document> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    let message = MessageParser::new().parse(bytes).filter(|message| !headers(message).is_empty());
    let message = message
        .ok_or_else(|| Error::new("it is no mail, since it has no sender or subject", "give it the ending .txt"))?;
    let kind = message.content_type().and_then(|kind| kind.subtype()).unwrap_or_default();
    if kind == "encrypted" || kind.ends_with("pkcs7-mime") {
        return Err(Error::new("it is encrypted", "save the decrypted text from your mail program"));
    }

    let mut markdown = Markdown::default();
    markdown.paragraph(&headers(&message).join("\n"));
    // Where there are both, the HTML has the tables, and the plain text is often only a notice.
    for part in message.html_bodies() {
        match &part.body {
            PartType::Html(source) => markdown.paragraph(&html::to_markdown(source, Title::LeftOut)),
            PartType::Text(text) => markdown.paragraph(&text.replace("\r\n", "\n")),
            _ => {}
        }
    }
    let mut document = Document::default();
    let mut room = options.largest;
    for part in message.attachments().filter(|part| !is_decoration(part)) {
        let name = part.attachment_name().unwrap_or(if part.is_message() { "mail.eml" } else { "unnamed" });
        markdown.heading(2, &format!("Attachment: {name}"));
        match read_file(file_in(part, bytes), &name.rsplit('.').next().unwrap_or_default().to_lowercase()) {
            Ok(attached) => {
                let text = attached.text();
                room = room.checked_sub(text.len()).ok_or_else(Error::too_large)?;
                markdown.paragraph(&text);
                document.warnings.extend(left_out(attached).map(|what| format!("in the attachment {name}, {what}")));
            }
            Err(error) => document.warnings.push(format!("the attachment {name} is left out, since {error}")),
        }
    }
    document.add(Place::Whole, markdown.finish());
    Ok(document)
}

/// The library has turned a text into UTF-8, which spoils one that names no charset and is in another.
fn file_in(part: &MessagePart<'_>, mail: &[u8]) -> Vec<u8> {
    let (PartType::Text(text) | PartType::Html(text)) = &part.body else { return part.contents().into() };
    if part.content_type().is_some_and(|kind| kind.has_attribute("charset")) {
        return format!("\u{feff}{}", text.trim_start_matches('\u{feff}')).into();
    }
    let body = mail.get(part.offset_body as usize..part.offset_end as usize).unwrap_or_default();
    let decoded = match part.encoding {
        Encoding::Base64 => base64_decode(body),
        Encoding::QuotedPrintable => quoted_printable_decode(body),
        Encoding::None => Some(body.into()),
    };
    decoded.unwrap_or_else(|| part.contents().into())
}

fn headers(message: &Message<'_>) -> Vec<String> {
    let values = [
        ("From", message.from().map(addresses)),
        ("To", message.to().map(addresses)),
        ("Cc", message.cc().map(addresses)),
        ("Date", message.date().map(|date| date.to_rfc3339())),
        ("Subject", message.subject().map(String::from)),
    ];
    values.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect()
}

fn addresses(list: &Address<'_>) -> String {
    let shown = list.iter().map(|entry| match (entry.name(), entry.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().into(),
    });
    shown.collect::<Vec<_>>().join(", ")
}

/// A logo that the HTML refers to, or a signature.
fn is_decoration(part: &MessagePart<'_>) -> bool {
    let Some(kind) = part.content_type() else { return false };
    let is_attached = part.content_disposition().is_some_and(|disposition| disposition.is_attachment());
    let is_logo = kind.ctype() == "image" && part.content_id().is_some() && !is_attached;
    is_logo || kind.subtype().is_some_and(|subtype| subtype.ends_with("-signature"))
}

fn left_out(attached: Document) -> impl Iterator<Item = String> {
    let scans = Some(&attached.scanned_pages).filter(|pages| !pages.is_empty());
    let scans =
        scans.map(|pages| format!("the scanned {} can be read only from a file of its own", listed_pages(pages)));
    attached.warnings.into_iter().chain(scans)
}
