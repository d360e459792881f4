//! Reads scans with a brain's `OCR`. Each page is an effect of its own, which any later run may use.

use std::sync::Arc;

use serde_json::json;
use swarm_documents::Viewer;
use swarm_models::{BoxFuture, PictureFile};

use super::transcription::{Reading, transcribe};
use crate::engine::effects::{Attempted, Door, Kind, Occasion, Recalled};
use crate::engine::state::{Break, Row, Session};
use crate::journal::Reuse;
use crate::report::Spending;
use crate::threads::off_thread_in_turn;
use crate::world::{Ocr, OcrEngine, Recognise, Scan, Unread};
use crate::{Brain, Event, Problem};

pub(crate) struct Recogniser {
    session: Arc<Session>,
    ocr: Arc<Ocr>,
}

impl Recogniser {
    /// None if the brain has no `OCR`.
    pub fn of(session: &Arc<Session>, brain: &Brain) -> Option<Self> {
        Some(Self { session: session.clone(), ocr: brain.0.world.ocr.clone()? })
    }

    pub fn as_dyn(recogniser: Option<&Self>) -> Option<&dyn Recognise> {
        recogniser.map(|recogniser| recogniser as &dyn Recognise)
    }

    /// Those who want one page at the same time share one reading of it.
    async fn text_of(&self, scan: Scan) -> Result<String, Unread> {
        let shared = self.session.reading_of((scan.file_hash, scan.page, self.ocr.identity()));
        let reading = shared.get_or_try_init(|| self.recall_or_read(scan)).await;
        Ok(reading.map_err(Unread::OcrStopped)?.clone()?)
    }

    /// The inner problem is the page's own.
    async fn recall_or_read(&self, scan: Scan) -> Result<Result<String, Problem>, Problem> {
        let row = Row::of_all(&self.session);
        let door = Door::of_row(&row, "ocr");
        let request = json!({"file": scan.file_hash.to_hex().as_str(), "page": scan.page, "ocr": self.ocr.identity()});
        let ticket = door.ticket(Kind::Ocr, Occasion::default(), &request);
        let ticket = match door.redeem::<Attempted<String>>(ticket, Reuse::Always).await.map_err(stopped)? {
            Recalled::Found(attempted) => return Ok(attempted.into_result()),
            Recalled::Missing(ticket) => ticket,
        };

        let _in_hand = row.unless_halted(self.ocr.pages_in_hand.acquire()).await.map_err(stopped)?;
        if row.is_held_back() {
            return Err(stopped(Break::Suspend));
        }
        let (text, spending) = row.unless_halted(self.read(&row, scan)).await.map_err(stopped)??;
        door.write(ticket, &request, &Attempted::from(text.clone()), spending).await.map_err(stopped)?;
        Ok(text)
    }

    async fn read(&self, row: &Row, scan: Scan) -> Result<Reading, Problem> {
        let hidden = self.session.secret_variables();
        let viewer = match &self.ocr.engine {
            OcrEngine::Tesseract(tesseract) => {
                tesseract.require_installed(hidden).await.map(|()| Viewer::OcrProgram)?
            }
            OcrEngine::Model(_) => Viewer::Model,
        };
        let name = format!("{}-{}", scan.file_hash.to_hex(), scan.page);
        let picture = match off_thread_in_turn(&self.session.parsers, move || scan.draw(viewer)).await {
            Ok(picture) => picture,
            Err(problem) => return Ok((Err(problem), Spending::default())),
        };
        match &self.ocr.engine {
            OcrEngine::Tesseract(tesseract) => Ok((tesseract.read(&picture.bytes, hidden).await, Spending::default())),
            OcrEngine::Model(model) => {
                let file = Arc::new(PictureFile::new(&name, picture.media_type, &picture.bytes));
                transcribe(row, model, file.picture()).await
            }
        }
    }
}

/// The session knows why, and that is what its user hears.
fn stopped(_: Break) -> Problem {
    "the run has stopped".to_owned().into()
}

impl Recognise for Recogniser {
    fn recognise(&self, scan: Scan) -> BoxFuture<'_, Result<String, Unread>> {
        Box::pin(self.text_of(scan))
    }

    fn pages_at_once(&self) -> usize {
        self.ocr.engine.pages_at_once()
    }

    fn progress(&self, done: usize, total: usize) {
        // A batch shows its rows, of which many are read at once.
        if !self.session.batch && total > 1 {
            self.session.tell(Event::Learning {
                what: "reading scanned pages",
                done: done as u64,
                total: total as u64,
            });
        }
    }
}
