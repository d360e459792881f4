//! OCR by the `tesseract` program.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::sync::OnceCell;

use super::program::program;
use crate::Problem;
use crate::text::{excerpt, listing};

const HOW_TO_INSTALL: &str = if cfg!(windows) {
    "`winget install UB-Mannheim.TesseractOCR`, and add its folder to PATH"
} else {
    "`apt install tesseract-ocr` or `brew install tesseract`"
};
#[cfg(windows)]
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const LONGEST_PAGE: Duration = Duration::from_secs(300);

pub(crate) struct Tesseract {
    /// Such as `eng` or `deu+fra`.
    pub language: String,
    is_installed: OnceCell<()>,
}

impl Tesseract {
    pub const DEFAULT_LANGUAGE: &str = "eng";

    pub fn new(language: &str) -> Result<Self, Problem> {
        let is_name = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|letter| letter.is_alphanumeric() || "_/".contains(letter))
        };
        if !language.split('+').all(is_name) {
            let message = format!("`{}` is no language of Tesseract", excerpt(language, 40));
            return Err(Problem::new(message, "give its code, such as eng or deu, or several, as in deu+eng"));
        }
        Ok(Self { language: language.into(), is_installed: OnceCell::new() })
    }

    /// Given several languages, the program would go on with those that it has.
    pub async fn require_installed(&self, hidden: &[OsString]) -> Result<(), Problem> {
        let check = async || {
            let listed = run(&["--list-langs"], &[], hidden).await.map_err(|error| {
                let hint = format!("install it, as with {HOW_TO_INSTALL}, or name a vision model for OCR");
                match error.kind() {
                    io::ErrorKind::NotFound => {
                        Problem::new("OCR needs the program `tesseract`, which is not on PATH", hint)
                    }
                    _ => Problem::new(format!("`tesseract` cannot be run: {error}"), hint),
                }
            })?;
            let listed = String::from_utf8_lossy(&listed.stdout);
            let installed: Vec<&str> = listed.lines().skip(1).map(str::trim).filter(|name| *name != "osd").collect();
            let Some(missing) = self.language.split('+').find(|wanted| !installed.contains(wanted)) else {
                return Ok(());
            };
            Err(Problem::new(
                format!("`tesseract` lacks the language `{missing}`; it has {}", listing(installed)),
                match std::env::consts::OS {
                    "macos" => "install it, as with `brew install tesseract-lang`".into(),
                    "windows" => format!("put `{missing}.traineddata` into Tesseract's folder `tessdata`"),
                    _ => format!("install it, as with `apt install tesseract-ocr-{}`", missing.replace('_', "-")),
                },
            ))
        };
        self.is_installed.get_or_try_init(check).await.copied()
    }

    /// The text in a PNG file.
    pub async fn read(&self, picture: &[u8], hidden: &[OsString]) -> Result<String, Problem> {
        let text = self.read_as("1", picture, hidden).await?;
        // The search for columns parts a receipt's prices from their items, and finds nothing in a lone line.
        if has_columns_of_prose(&text) {
            Ok(text)
        } else {
            self.read_as("6", picture, hidden).await.map(|lines| fuller(text, lines))
        }
    }

    async fn read_as(&self, segmentation: &str, picture: &[u8], hidden: &[OsString]) -> Result<String, Problem> {
        let failed = |why: String| Problem::new(format!("`tesseract` failed: {why}"), "scan it again");
        let arguments = ["stdin", "stdout", "-l", &self.language, "--psm", segmentation];
        let output = run(&arguments, picture, hidden).await.map_err(|error| failed(error.to_string()))?;
        if !output.status.success() {
            return Err(failed(format!(
                "{}: {}",
                output.status,
                excerpt(&String::from_utf8_lossy(&output.stderr), 200)
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).replace("\r\n", "\n").trim().into())
    }
}

/// Whether most of a page's lines are those of running text.
fn has_columns_of_prose(text: &str) -> bool {
    const WORDS_IN_A_LINE_OF_PROSE: usize = 6;
    let lengths: Vec<usize> =
        text.lines().map(|line| line.split_whitespace().count()).filter(|words| *words > 0).collect();
    lengths.iter().filter(|words| **words >= WORDS_IN_A_LINE_OF_PROSE).count() * 2 > lengths.len()
}

/// The reading line by line, unless it has lost many of the other's words, as it does on a page that lies on its side.
fn fuller(in_blocks: String, in_lines: String) -> String {
    let words: Vec<&str> = in_blocks.split_whitespace().filter(|word| word.chars().count() > 2).collect();
    let kept = words.iter().filter(|word| in_lines.contains(**word)).count();
    if kept * 10 >= words.len() * 7 { in_lines } else { in_blocks }
}

async fn run(arguments: &[&str], input: &[u8], hidden: &[OsString]) -> io::Result<Output> {
    let words: Vec<String> = ["tesseract"].iter().chain(arguments).map(|word| (*word).into()).collect();
    let mut command = program(&words, Path::new("."), hidden)?;
    // Pages are read side by side, and its own threads would only spin.
    command.env("OMP_THREAD_LIMIT", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A Ctrl-C is the run's to handle. If it ended the program, the page would seem to be spoilt.
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    let mut child = command.spawn()?;
    let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // If it stops reading, its exit code says why.
    let feed = async move { drop(stdin.write_all(input).await) };
    let ended = async { tokio::join!(feed, child.wait_with_output()).1 };
    tokio::time::timeout(LONGEST_PAGE, ended).await?
}
