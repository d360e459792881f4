//! `QA.Command`: a program that checks a result.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;

use crate::brain::Command;
use crate::engine::effects::{Door, Kind, Outcome, Recalled};
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Stepped};
use crate::report::Spending;
use crate::world::program;

/// What is kept of each output stream.
const KEPT_BYTES: u64 = 16 << 10;

/// A wide layer must not start a process for each of its tasks at once, nor time out because it did.
static PROCESSES: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from)));

/// A command's outcome in the journal.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Checked {
    Verdict { passed: bool, output: String },
    Fault { error: String },
}

impl Outcome for Checked {
    fn is_fault(&self) -> bool {
        matches!(self, Self::Fault { .. })
    }
}

/// Gives the reason if the command refuses the result.
pub(super) async fn check_by_command(door: &Door<'_>, command: &Command, input: Input<'_>) -> Stepped<Option<String>> {
    let scene = input.scene;
    let request = (&command.words, &command.version, input.result());
    let checked = match door.recall(Kind::Command, input.occasion, &request).await? {
        Recalled::Found(checked) => checked,
        Recalled::Missing(ticket) => {
            let run = command.run(&scene.brain().folder, input.result(), scene.session().secret_variables());
            let checked = scene.frame.row.unless_halted(run).await?;
            let shown = json!({"command": command.words, "sample": input.occasion.sample});
            door.write(ticket, &shown, &checked, Spending::default()).await?;
            checked
        }
    };
    match checked {
        Checked::Verdict { passed: true, .. } => Ok(None),
        Checked::Verdict { output, .. } if output.is_empty() => {
            Ok(Some(format!("it did not pass `{}`", command.words.join(" "))))
        }
        Checked::Verdict { output, .. } => Ok(Some(output)),
        Checked::Fault { error } => {
            Err(Break::fail(Cause::Brain, error, "check `QA.Command` and its `Timeout`; it runs in the brain's folder"))
        }
    }
}

impl Command {
    async fn run(&self, folder: &Path, input: &str, secrets: &[OsString]) -> Checked {
        let _turn = PROCESSES.acquire().await;
        let shown = self.words.join(" ");
        match tokio::time::timeout(self.timeout, self.verdict(folder, input, secrets)).await {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(error)) => Checked::Fault { error: format!("`{shown}` cannot be run: {error}") },
            Err(_) => Checked::Fault {
                error: format!("`{shown}` did not end within {}", humantime::format_duration(self.timeout)),
            },
        }
    }

    async fn verdict(&self, folder: &Path, input: &str, secrets: &[OsString]) -> io::Result<Checked> {
        let mut command = program(&self.words, folder, secrets)?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let feed = async {
            // A checker need not read all of its input.
            let _ = stdin?.write_all(input.as_bytes()).await;
            Some(())
        };
        let (_, stdout, stderr, status) = tokio::join!(feed, head(stdout), head(stderr), child.wait());
        let status = status?;
        // Windows ends so for a program that is not installed, such as the `python3` that only points to its store.
        if cfg!(windows) && status.code() == Some(9009) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Checked::Verdict { passed: status.success(), output: [stdout?, stderr?].join("\n").trim().into() })
    }
}

/// The start of a stream, which is read to its end so that the program is not held up.
async fn head(stream: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut stream = stream.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut kept = Vec::new();
    (&mut stream).take(KEPT_BYTES).read_to_end(&mut kept).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&kept).trim().into())
}
