//! Reads one file of a body into its passages.

use std::path::{Path, PathBuf};

use swarm_documents::{Document, Options};

use super::index::{Passage, Scanned};
use super::{Corpus, Knowledge, passages};
use crate::table::Grid;
use crate::world::document::{Opened, bytes_of};
use crate::world::{Recognise, Unread};
use crate::{Problem, ProblemKind, home};

pub(super) struct SourceFile {
    pub name: String,
    /// None for a place that cannot be listed, whose name says so.
    pub path: Option<PathBuf>,
    pub stamp: String,
    pub size: u64,
}

/// A file whose reading has come as far as it can on one thread.
pub(super) enum Begun {
    Done(Scanned),
    AwaitsOcr(SourceFile, Opened),
}

impl SourceFile {
    fn gave(self, passages: Vec<Passage>, troubles: &[String]) -> Scanned {
        let trouble = (!troubles.is_empty()).then(|| format!("{}: {}", self.name, troubles.join("; ")));
        Scanned { name: self.name, stamp: self.stamp, passages, trouble }
    }

    fn failed(mut self, problem: &Problem) -> Scanned {
        // A higher limit or a new permission cures these without changing the file.
        let is_closed = self.path.as_ref().is_some_and(|path| home::open_to_read(path).is_err());
        if is_closed || matches!(problem.kind, ProblemKind::Limit { .. }) {
            self.stamp.clear();
        }
        self.gave(Vec::new(), &[problem.to_string()])
    }
}

impl Knowledge {
    /// A document that cannot be read is only noted. A table of examples that cannot be read is an error. It blocks.
    pub(super) fn begin_reading(&self, source: SourceFile, largest: usize) -> Result<Begun, Problem> {
        let Some(path) = source.path.clone() else {
            let SourceFile { name, stamp, .. } = source;
            return Ok(Begun::Done(Scanned { trouble: Some(name.clone()), name, stamp, passages: Vec::new() }));
        };
        let options = Options { largest, encoding: self.treatment.encoding };
        if let Corpus::Examples { columns, .. } = &self.corpus {
            let (mut examples, trouble) = columns.read(&path, &options)?;
            if let Some(taught) = self.taught_file() {
                examples.extend(super::taught::examples_in(&taught)?);
            }
            return Ok(Begun::Done(source.gave(examples.into_iter().map(Passage::from).collect(), trouble.as_slice())));
        }
        if let Some((grids, warnings)) = grids_in(&path, &options) {
            let passages = grids.iter().flat_map(|grid| passages::of_grid(grid, self.passage_size())).collect();
            return Ok(Begun::Done(source.gave(passages, &warnings)));
        }
        Ok(match Opened::at(&path, &options) {
            Ok(opened) if opened.has_scans() => Begun::AwaitsOcr(source, opened),
            opened => Begun::Done(self.cut(source, opened.and_then(Opened::without_ocr))),
        })
    }

    pub(super) async fn finish_reading(&self, begun: Begun, ocr: Option<&dyn Recognise>) -> Result<Scanned, Problem> {
        match begun {
            Begun::Done(scanned) => Ok(scanned),
            Begun::AwaitsOcr(source, opened) => match opened.read(ocr).await {
                Err(Unread::OcrStopped(problem)) => Err(problem.about(&source.name)),
                document => Ok(self.cut(source, document.map_err(Unread::problem))),
            },
        }
    }

    fn cut(&self, source: SourceFile, document: Result<Document, Problem>) -> Scanned {
        match document {
            Ok(document) => source.gave(passages::of_document(&document, self.passage_size()), &document.warnings),
            Err(problem) => source.failed(&problem),
        }
    }

    fn passage_size(&self) -> usize {
        self.treatment.size.unwrap_or(passages::DEFAULT_SIZE)
    }
}

/// None unless the file is a sound table. Any other is read as a document, which loses none of its text.
fn grids_in(path: &Path, options: &Options) -> Option<(Vec<Grid>, Vec<String>)> {
    let bytes = Grid::may_be_in(path).then(|| bytes_of(path, options.largest).ok())??;
    Grid::all_in(bytes, path, options).ok().filter(|(grids, _)| !grids.is_empty())
}
