//! Collects what a page draws: letters, the lines of tables, and pictures.

use hayro::hayro_interpret::font::{self, GlyphRun, PositionedGlyph};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, RenderContent, SoftMask, TransformExt, interpret_page,
};
use hayro::hayro_syntax::object::{self, Dict};
use hayro::hayro_syntax::page::Page;
use hayro::kurbo::{Affine, BezPath, PathSeg, Point, Rect, Shape, Vec2};

use super::spelling::text_string;
use super::swelling::unpacked_size;

/// A dense page has ten thousand.
const MOST_GLYPHS: usize = 1 << 20;
const MOST_RULES: usize = 5000;
/// A glyph's own coordinates count this many units to the size of its font.
const UNITS_PER_EM: f64 = 1000.0;
/// In points. A filled shape that is thinner is a line.
const THICKEST_RULE: f64 = 2.5;
/// A scan may have a stamp or a page number as real text.
const MOST_LETTERS_ON_A_SCAN: usize = 80;
/// A page with no text and this many curves may have its letters as outlines.
const FEWEST_CURVES_OF_OUTLINES: usize = 200;

/// One letter or ligature, turned so that its line runs to the right. `y` grows downwards, and lengths are in points.
#[derive(Debug, Clone)]
pub(super) struct Glyph {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    /// The direction of its line on the page, in degrees.
    pub angle: i32,
}

/// A straight line that runs down or across the page.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    /// Its `x` if it runs down, and else its `y`.
    pub position: f64,
    pub start: f64,
    pub end: f64,
}

#[derive(Default)]
pub(super) struct Marks {
    /// In the order in which they are drawn.
    pub glyphs: Vec<Glyph>,
    pub rules_down: Vec<Rule>,
    pub rules_across: Vec<Rule>,
    page: Rect,
    picture_area: f64,
    curves: usize,
    /// Scanners hide the text that their own OCR has found behind the picture.
    has_invisible_text: bool,
    /// For each open span, the text that stands for its glyphs, and the index of the first of those.
    spans: Vec<Option<(String, usize)>>,
    /// The bytes that pictures may still unpack to, if they are going to be.
    picture_room: Option<usize>,
    has_too_much: bool,
}

impl Marks {
    pub fn of_content<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>, picture_room: Option<usize>) -> Self {
        let mut marks = Self { picture_room, ..Self::default() };
        marks.collect(page, cache, RenderContent::PAGE);
        marks
    }

    pub fn collect<'a>(&mut self, page: &Page<'a>, cache: &InterpreterCache<'a>, render_content: RenderContent) {
        let (width, height) = page.render_dimensions();
        self.page = Rect::new(0.0, 0.0, width.into(), height.into());
        let settings = InterpreterSettings { render_content, ..InterpreterSettings::default() };
        let mut context = Context::new(to_screen(page), self.page, cache, page.xref(), settings);
        interpret_page(page, &mut context, self);
    }

    pub fn is_overfull(&self) -> bool {
        self.has_too_much
    }

    pub fn is_blank(&self) -> bool {
        self.glyphs.is_empty() && self.picture_area == 0.0 && self.curves == 0
    }

    pub fn needs_ocr(&self) -> bool {
        let letters = self.glyphs.iter().filter(|glyph| !glyph.text.trim().is_empty()).count();
        if letters == 0 {
            return self.picture_area > 0.0 || self.curves >= FEWEST_CURVES_OF_OUTLINES;
        }
        let is_mostly_a_picture = self.picture_area > self.page.area() / 2.0;
        is_mostly_a_picture && letters <= MOST_LETTERS_ON_A_SCAN && !self.has_invisible_text
    }

    /// Whether its fonts do not say which letters most of their shapes are.
    pub fn is_gibberish(&self) -> bool {
        let is_unknown = |letter: char| matches!(letter, char::REPLACEMENT_CHARACTER | '\u{E000}'..='\u{F8FF}');
        self.glyphs.iter().filter(|glyph| glyph.text.contains(is_unknown)).count() * 2 > self.glyphs.len()
    }

    fn add_glyph(&mut self, glyph: &PositionedGlyph<'_>, transform: Affine, is_written_downwards: bool) {
        let advance = match &**glyph {
            font::Glyph::Outline(outline) => outline.advance_width(),
            font::Glyph::Type3(drawing) => drawing.advance_width(),
        };
        let origin = transform * Point::ZERO;
        let to_the_right = transform * Point::new(UNITS_PER_EM, 0.0) - origin;
        let upwards = transform * Point::new(0.0, UNITS_PER_EM) - origin;
        let (along, advance) = match is_written_downwards {
            true => (-upwards, 1.0),
            false => (to_the_right, advance.map_or(0.5, |advance| f64::from(advance) / UNITS_PER_EM)),
        };
        let size = (to_the_right.cross(upwards) / to_the_right.length()).abs();
        if !size.is_normal() || !self.page.inflate(size, size).contains(origin) {
            return;
        }
        // The lines of a scan's own OCR each have a slightly different slope.
        let angle = ((along.atan2().to_degrees() / 15.0).round() as i32 * 15).rem_euclid(360);
        let direction = Vec2::from_angle(f64::from(angle).to_radians());
        let left = origin.to_vec2().dot(direction);
        let right = left + advance * along.length();
        self.glyphs.push(Glyph {
            text: text_of(glyph),
            left,
            right,
            baseline: direction.cross(origin.to_vec2()),
            size,
            angle,
        });
    }

    fn add_rule(&mut self, bounds: Rect) {
        if self.rules_down.len() + self.rules_across.len() > MOST_RULES {
            return;
        }
        let centre = bounds.center();
        match (bounds.width() <= THICKEST_RULE, bounds.height() <= THICKEST_RULE) {
            (true, false) => self.rules_down.push(Rule { position: centre.x, start: bounds.y0, end: bounds.y1 }),
            (false, true) => self.rules_across.push(Rule { position: centre.y, start: bounds.x0, end: bounds.x1 }),
            _ => {}
        }
    }
}

/// From a page's own coordinates to those in which it is seen, from its top left corner.
pub(super) fn to_screen(page: &Page<'_>) -> Affine {
    page.initial_transform(true).to_kurbo()
}

fn text_of(glyph: &PositionedGlyph<'_>) -> String {
    let text = match glyph.as_unicode() {
        Some(BfString::Char(letter)) => letter.into(),
        Some(BfString::String(text)) => text,
        // The bitmap fonts of old TeX files name no letters, and number them as ASCII does.
        None if matches!(**glyph, font::Glyph::Type3(_)) && (32..127).contains(&glyph.char_code()) => {
            char::from(glyph.char_code() as u8).into()
        }
        None => char::REPLACEMENT_CHARACTER.into(),
    };
    let is_no_letter = |letter: char| letter.is_control() && !letter.is_whitespace();
    if text.contains(is_no_letter) { text.replace(is_no_letter, "\u{FFFD}") } else { text }
}

impl<'a> Device<'a> for Marks {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        self.has_too_much |= self.glyphs.len() + run.glyphs().len() > MOST_GLYPHS;
        self.has_invisible_text |= matches!(mode, DrawMode::Invisible);
        for glyph in if self.has_too_much { &[] } else { run.glyphs() } {
            self.add_glyph(glyph, props.transform * glyph.transform(), run.writing_mode() == WritingMode::Vertical);
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.curves += path.elements().len();
        if let DrawMode::Fill(_) = mode {
            return self.add_rule(props.transform.transform_rect_bbox(path.bounding_box()));
        }
        for segment in path.segments() {
            if let PathSeg::Line(line) = segment {
                self.add_rule((props.transform * line).bounding_box());
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        self.picture_area += props.transform.transform_rect_bbox(pixels).intersect(self.page).area();
        if let Some(room) = self.picture_room {
            let unpacked = match &image {
                Image::Raster(raster) => unpacked_size(raster.stream(), room),
                Image::Stencil(stencil) => unpacked_size(stencil.stream(), room),
            };
            self.has_too_much |= unpacked.max((pixels.area() * 4.0) as usize) > room;
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|properties| properties.get::<object::String<'_>>(b"ActualText"));
        self.spans.push(text.map(|text| (text_string(text.as_bytes()), self.glyphs.len())));
    }

    /// Ligatures and the syllables of Indian scripts have their true letters beside them.
    fn end_marked_content(&mut self) {
        let Some((text, first)) = self.spans.pop().flatten() else { return };
        let drawn = self.glyphs.split_off(first.min(self.glyphs.len()));
        let Some(widest) =
            drawn.iter().max_by(|one, other| (one.right - one.left).total_cmp(&(other.right - other.left)))
        else {
            return;
        };
        let on_its_line = || drawn.iter().filter(|glyph| (glyph.baseline - widest.baseline).abs() < widest.size);
        let left = on_its_line().map(|glyph| glyph.left).fold(widest.left, f64::min);
        let right = on_its_line().map(|glyph| glyph.right).fold(widest.right, f64::max);
        self.glyphs.push(Glyph { text, left, right, ..*widest });
    }

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_clip_rect(&mut self, _: &Rect) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}

    fn pop_transparency_group(&mut self) {}
}
