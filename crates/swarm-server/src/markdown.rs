//! A reply as HTML that is safe to show.

use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// Laying out more would freeze the page.
const LONGEST: usize = 200_000;

static CLEANER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut cleaner = ammonia::Builder::default();
    cleaner.rm_tags(["img"]).url_schemes(["http", "https", "mailto"].into()).url_relative(ammonia::UrlRelative::Deny);
    cleaner.set_tag_attribute_value("a", "target", "_blank");
    cleaner
});

/// HTML in it stays text, and a picture becomes a link. None for JSON, and for a very long text.
pub(crate) fn html_of(text: &str) -> Option<String> {
    let is_json =
        || text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    // Markdown would take the answer `42.` for an empty list, and `- 5` for one with a five in it.
    let has_no_words = !text.contains(char::is_alphabetic);
    if text.len() > LONGEST || has_no_words || is_json() {
        return None;
    }
    // The page has the headings above these.
    let lower = |level: HeadingLevel| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    let tamed = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let tamed = tamed.into_offset_iter().map(|(event, place)| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::SoftBreak => Event::HardBreak,
        // The stars in `2*3*4` are no emphasis.
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis)
            if text[..place.start].ends_with(char::is_alphanumeric) =>
        {
            Event::Text("*".into())
        }
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: lower(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
        event => event,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, tamed);
    Some(CLEANER.clean(&html).to_string())
}
