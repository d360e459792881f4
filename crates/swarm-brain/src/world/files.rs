//! From a path, a folder or a glob to the files that it stands for.

use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};
use swarm_documents::Options;

use super::document::Opened;
use super::located::Located;
use super::{Gathered, Guard, Recognise, Trust, Unread};
use crate::Problem;
use crate::paths::{shown, walk};
use crate::text::{excerpt, size};
use crate::threads::{cores, off_thread, off_thread_in_turn};

/// A file that was found.
pub(crate) struct Found {
    /// Its path as the target spells it.
    pub name: String,
    pub path: PathBuf,
}

impl Guard {
    /// The files that a target stands for, of which there is at least one. It blocks.
    pub fn find(&self, target: &Located) -> Result<(Vec<Found>, Vec<String>), Problem> {
        let text = excerpt(&target.text, 120);
        self.require_known_host(target, &self.allow.read)?;
        let split = target.split();
        if target.text.is_empty() {
            return Err(Problem::new("the path is empty", "check the task or the variable that it is filled from"));
        }
        let (folder, depth) = split.as_ref().map_or((&*target.text, usize::MAX), |(folder, _, depth)| (folder, *depth));
        let root = self.read(target, &target.base.join(folder))?;
        if target.is_single() {
            return match root.exists() {
                true => Ok((vec![Found { name: target.text.clone(), path: root }], Vec::new())),
                false => Err(Problem::new(
                    format!("there is no file `{text}`"),
                    format!("it was looked for at {}", excerpt(&shown(&root), 200)),
                )),
            };
        }

        // A brain's own files are no documents, unless the author points right at them.
        let inside = self.is_private(&root);
        let (paths, trouble) = walk(&root, depth, |path| self.is_private(path) && !(inside && path.starts_with(&root)));
        let mut found = Vec::new();
        for path in paths {
            let rest = path.strip_prefix(&root).unwrap_or(&path);
            if split.as_ref().is_none_or(|(_, glob, _)| glob.is_match(rest)) {
                let name = Path::new(folder).join(rest).display().to_string();
                let own = Located { text: name.clone(), ..target.clone() };
                found.push(Found {
                    path: if target.trust == Trust::Written { path } else { self.read(&own, &path)? },
                    name,
                });
            }
        }
        if found.is_empty() {
            let hint = format!("they were looked for in {}; `**` reaches into subfolders", shown(&root));
            return Err(Problem::new(format!("no file matches `{text}`"), hint));
        }
        Ok((found, trouble))
    }

    pub fn reading_options(&self) -> Options {
        Options { largest: self.largest, encoding: self.encoding }
    }

    async fn read_one(&self, Found { name, path }: Found, ocr: Option<&dyn Recognise>) -> Result<Gathered, Unread> {
        let options = self.reading_options();
        let opened = off_thread_in_turn(&self.parsers, move || Opened::at(&path, &options)).await;
        let document = opened.map_err(|problem| problem.about(&name))?.read(ocr).await;
        Ok(Gathered::of_document(&name, document.map_err(|unread| unread.about(&name))?))
    }

    /// The text of each file. Among several, one that cannot be read is passed over.
    pub async fn read_all(&self, target: &Located, ocr: Option<&dyn Recognise>) -> Result<Gathered, Problem> {
        let guard = self.clone();
        let wanted = target.clone();
        let (found, passed_over) = off_thread(move || guard.find(&wanted)).await?;
        let mut gathered = Gathered { pieces: Vec::new(), passed_over };
        let mut first_problem = None;
        let mut bytes = 0;
        let at_once = ocr.map_or(cores(), Recognise::pages_at_once);
        let mut files = stream::iter(found).map(|file| self.read_one(file, ocr)).buffered(at_once);
        while let Some(read) = files.next().await {
            match read {
                Ok(file) => {
                    bytes += file.pieces.iter().map(|piece| piece.text.len()).sum::<usize>();
                    gathered.append(file);
                }
                Err(Unread::OcrStopped(problem)) => return Err(problem),
                Err(Unread::Spoilt(problem)) => {
                    gathered.passed_over.push(problem.to_string());
                    first_problem.get_or_insert(problem);
                }
            }
            if bytes > self.largest {
                let message = format!(
                    "the files of `{}` are together larger than `Limits.FileSize` ({})",
                    target.text,
                    size(self.largest)
                );
                return Err(Problem::new(message, "search them as `Knowledge`, or split them into tasks with `files`"));
            }
        }
        first_problem.filter(|_| gathered.pieces.is_empty()).map_or(Ok(gathered), Err)
    }
}
