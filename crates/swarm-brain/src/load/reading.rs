//! Reads what says how files are read: `OCR`, and the name of an encoding.

use swarm_documents::Encoding;

use super::reader::{Fields, Item, boolean};
use super::{Roster, keys};
use crate::report::{Mistakes, Place};
use crate::text::excerpt;
use crate::world::{Ocr, OcrEngine, Tesseract};

/// `--ocr` takes the place of the brain's own.
pub(super) fn ocr(fields: &Fields<'_>, roster: &Roster, mistakes: &Mistakes) -> Option<Ocr> {
    let engine = match (&roster.loader.ocr, fields.get("OCR")) {
        (Some(name), _) => engine_named(name, &Place::whole("--ocr"), roster, mistakes),
        (None, Some(item)) if item.is_map() => engine_with_details(item, roster),
        (None, Some(item)) => engine_named(&item.filled()?, item.place, roster, mistakes),
        (None, None) => None,
    };
    engine.map(Ocr::new)
}

fn engine_with_details(item: Item<'_>, roster: &Roster) -> Option<OcrEngine> {
    let fields = item.fields(keys::OCR);
    let name = fields.get("Engine").or_else(|| item.refuse("`OCR` has no `Engine`", "add `Engine: tesseract`"))?;
    let engine = engine_named(&name.filled()?, name.place, roster, item.mistakes)?;
    match (fields.get("Language"), engine) {
        (None, engine) => Some(engine),
        (Some(language), OcrEngine::Tesseract(_)) => {
            language.accept(Tesseract::new(&language.texts().join("+"))).map(OcrEngine::Tesseract)
        }
        (Some(language), OcrEngine::Model(_)) => language.refuse("only `tesseract` takes a `Language`", "remove it"),
    }
}

fn engine_named(name: &str, place: &Place, roster: &Roster, mistakes: &Mistakes) -> Option<OcrEngine> {
    let name = name.trim();
    let (program, language) = name.split_once(':').unwrap_or((name, Tesseract::DEFAULT_LANGUAGE));
    if program.eq_ignore_ascii_case("tesseract") {
        let tesseract = Tesseract::new(language.trim());
        let tesseract =
            tesseract.map_err(|problem| place.mistake(&problem.message, problem.hint().unwrap_or_default()));
        return mistakes.keep(tesseract).map(OcrEngine::Tesseract);
    }
    match boolean(name) {
        _ if name.eq_ignore_ascii_case("none") => None,
        Some(false) => None,
        Some(true) => mistakes
            .keep(Err(place.mistake("`OCR` must say what reads", "write `tesseract`, or a vision model's name"))),
        None => roster.ocr_model(name, place, mistakes).map(OcrEngine::Model),
    }
}

pub(super) fn encoding(label: &str, place: &Place, mistakes: &Mistakes) -> Option<Encoding> {
    mistakes.keep(Encoding::named(label).ok_or_else(|| {
        let hint = "give a label such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le";
        place.mistake(format!("`{}` is no known encoding", excerpt(label, 40)), hint)
    }))
}
