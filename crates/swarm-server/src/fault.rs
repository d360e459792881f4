//! Why a request is not met. Each face puts this in the shape of its own protocol.

use std::fmt;

use axum::http::StatusCode;
use swarm_brain::{HistoryError, Problem, ProblemKind, SetupError, Status, Thought};

pub(crate) const WHAT_IS_WAITING: &str = "look again at what is waiting";

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub status: StatusCode,
    pub message: String,
    /// The next step.
    pub hint: String,
    /// OpenAI's name for it, where that has one.
    pub code: Option<&'static str>,
    /// That of the problem behind it.
    pub kind: ProblemKind,
}

impl Fault {
    pub fn new(status: StatusCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { status, message: message.into(), hint: hint.into(), code: None, kind: ProblemKind::Other }
    }

    pub fn closed() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping", "try again when it is back")
    }

    pub fn no_run(id: &str) -> Self {
        Self::not_found(format!("there is no run `{}`", excerpt(id, 40)), "GET /swarm/runs lists them")
    }

    /// What stands in the way of a run that a request has set up.
    pub fn of_request(error: SetupError) -> Self {
        match error {
            SetupError::Refused(problem) => Self::of_sent_file(&problem),
            SetupError::Brain(error) => {
                let hints: Vec<_> = error.mistakes().iter().map(|mistake| mistake.hint()).collect();
                Self::bad(error.to_string(), hints.join("; "))
            }
            other => other.into(),
        }
    }

    pub fn bad(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message, hint)
    }

    pub fn not_found(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message, hint)
    }

    pub fn conflict(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message, hint)
    }

    pub fn internal(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message, hint)
    }

    pub fn too_large(what: &str, most: usize) -> Self {
        let message = format!("the {what} is larger than `Limits.TextSize`, which is {most} bytes");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message, "split it, or serve with `--limit textsize=SIZE`")
    }

    pub fn of_sent_file(problem: &Problem) -> Self {
        let is_too_large = matches!(problem.kind(), ProblemKind::Limit { .. });
        let status = if is_too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
        Self::new(status, problem.to_string(), problem.hint().unwrap_or("send another file"))
    }

    /// A run that has no answer. `onward` says how to go on with it.
    pub fn stopped(thought: &Thought, onward: &str) -> Self {
        let Some(problem) = thought.error.as_ref().filter(|_| thought.status != Status::Interrupted) else {
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, "the run was interrupted", onward);
        };
        Self::internal(
            problem.to_string(),
            next_step(problem).map_or(onward.into(), |step| format!("{step}; {onward}")),
        )
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }
}

/// Worded for a client or a person at the page, who has no command line.
fn next_step(problem: &Problem) -> Option<String> {
    match (problem.kind(), problem.hint()) {
        (ProblemKind::Limit { .. }, Some(hint)) => {
            Some(format!("{hint}, unless the server was started with this limit"))
        }
        (ProblemKind::NoReply, None) => Some("check that the brain's hosts are up".into()),

        (_, hint) => hint.map(String::from),
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}; {}", self.message, self.hint)
    }
}

impl From<HistoryError> for Fault {
    fn from(error: HistoryError) -> Self {
        Problem::from(error).into()
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        let status = match problem.kind() {
            ProblemKind::NoSuchRun => StatusCode::NOT_FOUND,
            ProblemKind::RunDeleted
            | ProblemKind::RunInProgress
            | ProblemKind::WrongRuling
            | ProblemKind::MustStartAnew => StatusCode::CONFLICT,
            ProblemKind::Misfit | ProblemKind::WrongChoice { .. } => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let hint = next_step(&problem).unwrap_or_default();
        Self { kind: problem.kind().clone(), ..Self::new(status, problem.to_string(), hint) }
    }
}

impl From<SetupError> for Fault {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::History(error) => error.into(),
            SetupError::Refused(problem) => problem.into(),
            other => Self::internal(other.to_string(), "mend the brain's files"),
        }
    }
}

impl From<tokio::task::JoinError> for Fault {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(format!("the work was lost: {error}"), "please report this")
    }
}

/// The first characters of a text.
pub(crate) fn excerpt(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
