//! From a path, a folder or a glob to the files that it stands for.

use std::path::{Path, PathBuf};

use super::located::Located;
use super::{Gathered, Guard, Piece, Trust, document};
use crate::Problem;
use crate::paths::walk;
use crate::text::{excerpt, size};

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
                    format!("it was looked for at {}", excerpt(&root.to_string_lossy(), 200)),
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
            let hint = format!("they were looked for in {}; `**` reaches into subfolders", root.display());
            return Err(Problem::new(format!("no file matches `{text}`"), hint));
        }
        Ok((found, trouble))
    }

    /// The text of each file. Among several, one that cannot be read is passed over. It blocks.
    pub fn read_all(&self, target: &Located) -> Result<Gathered, Problem> {
        let (found, passed_over) = self.find(target)?;
        let mut gathered = Gathered { pieces: Vec::new(), passed_over };
        let mut first_problem = None;
        let mut bytes = 0;
        for Found { name, path } in found {
            match document::read(&path, self.largest).map_err(|problem| problem.about(&name)) {
                Ok(text) => {
                    bytes += text.len();
                    gathered.pieces.push(Piece::new(name, text));
                }
                Err(problem) => {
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
