//! What has been filled into a form, or written on top of a page.

use hayro::hayro_interpret::{InterpreterCache, RectExt, RenderContent};
use hayro::hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Point, Rect};

use super::marks::{Glyph, Marks, to_screen};
use super::spelling::text_string;

/// Flags, as the PDF standard numbers them.
const HIDDEN_ANNOTATION: u32 = 1 << 1;
const PASSWORD_FIELD: u32 = 1 << 13;
const PUSH_BUTTON: u32 = 1 << 16;

const DEEPEST_FIELD: usize = 32;
/// In points.
const LARGEST_LETTERS: f64 = 10.0;

/// A field's stored value takes the place of what it draws, since many programs leave the drawing to the viewer.
pub(super) fn add_annotations<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>, marks: &mut Marks) {
    let Some(annotations) = page.raw().get::<Array<'_>>(b"Annots") else { return };
    let mut drawn = Marks::default();
    drawn.collect(page, cache, RenderContent::ANNOTATIONS);
    for annotation in annotations.iter::<Dict<'_>>() {
        let is_hidden = annotation.get::<u32>(b"F").unwrap_or(0) & HIDDEN_ANNOTATION != 0;
        let (Some(text), Some(area), false) =
            (value_of(&annotation), annotation.get::<object::Rect>(b"Rect"), is_hidden)
        else {
            continue;
        };
        let area = to_screen(page).transform_rect_bbox(area.to_kurbo());
        drawn.glyphs.retain(|glyph| !area.inflate(1.0, 1.0).contains(Point::new(glyph.left, glyph.baseline)));
        marks.glyphs.push(placed(text, area));
    }
    marks.glyphs.append(&mut drawn.glyphs);
}

/// It stands on the field's first line, with spaces that part it from its label.
fn placed(text: String, area: Rect) -> Glyph {
    let size = area.height().clamp(1.0, LARGEST_LETTERS);
    let baseline = area.y0 + area.height().min(2.4 * size) / 2.0 + 0.35 * size;
    let right = area.x1.min(area.x0 + text.chars().count() as f64 * size / 2.0);
    Glyph { text: format!(" {} ", text.trim()), left: area.x0, right, baseline, size, angle: 0 }
}

fn value_of(annotation: &Dict<'_>) -> Option<String> {
    let inherited = |key: &[u8]| {
        let fields = std::iter::successors(Some(annotation.clone()), |field| field.get::<Dict<'_>>(b"Parent"));
        fields.take(DEEPEST_FIELD).find_map(|field| field.get::<Object<'_>>(key))
    };
    if *annotation.get::<Name<'_>>(b"Subtype")? == *b"FreeText" {
        return text_of(annotation.get(b"Contents")?);
    }
    let flags = inherited(b"Ff").and_then(Object::into_i32).unwrap_or(0) as u32;
    match &*inherited(b"FT")?.into_name()? {
        b"Tx" if flags & PASSWORD_FIELD == 0 => text_of(inherited(b"V")?),
        b"Ch" => text_of(inherited(b"V")?).map(|value| label_of_choice(inherited(b"Opt"), &value).unwrap_or(value)),
        b"Btn" if flags & PUSH_BUTTON == 0 => {
            let state = annotation.get::<Name<'_>>(b"AS").or_else(|| inherited(b"V")?.into_name());
            Some(if state.is_some_and(|state| *state != *b"Off") { "[x]" } else { "[ ]" }.into())
        }
        _ => None,
    }
}

/// An option may be a pair of what is stored and what is shown.
fn label_of_choice(options: Option<Object<'_>>, value: &str) -> Option<String> {
    options?.into_array()?.iter::<Object<'_>>().filter_map(Object::into_array).find_map(|pair| {
        let mut texts = pair.iter::<Object<'_>>().filter_map(text_of);
        if texts.next()? == value { texts.next() } else { None }
    })
}

fn text_of(value: Object<'_>) -> Option<String> {
    let text = match value {
        Object::String(text) => text_string(text.as_bytes()),
        Object::Stream(stream) => text_string(&stream.decoded().ok()?),
        Object::Array(values) => values.iter::<Object<'_>>().filter_map(text_of).collect::<Vec<_>>().join(", "),
        _ => return None,
    };
    Some(text).filter(|text| !text.trim().is_empty())
}
