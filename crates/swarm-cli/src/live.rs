//! Progress on standard error. A terminal gets a board that is redrawn; anything else gets notes, and now and
//! then a line on how far a batch has come.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use console::{Term, style};
use indicatif::{HumanBytes, HumanCount, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use swarm_brain::{Brain, Event, Status};

use crate::print::{self, aside, counted, one_line, tame};

const FRAME_TIME: Duration = Duration::from_millis(80);
/// Off a terminal, the wait for the first line of progress, and for each later one.
const FIRST_LINE_AFTER: Duration = Duration::from_secs(5);
const LINE_EVERY: Duration = Duration::from_secs(30);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const LAYERS_SHOWN: usize = 10;
/// More of a draft than fills a screen.
const DRAFT_BYTES: usize = 16 << 10;
/// Off a terminal, a smaller download goes unmentioned.
const WORTH_A_NOTE: u64 = 10 << 20;
const ROWS_BAR: &str = "{bar:30.cyan/dim} {human_pos}/{human_len} rows, {rate}, {eta} left";
const LOADING_BAR: &str = "{bar:30.cyan/dim} {bytes}/{total_bytes}, {eta} left: {wide_msg}";

const LEARNING_BAR: &str = "{bar:30.cyan/dim} {human_pos}/{human_len}, {eta} left: {wide_msg}";

pub struct Live {
    /// Events only change this; the drawing thread reads it.
    state: Mutex<State>,
    /// None off a terminal.
    screen: Option<Mutex<Screen>>,
}

#[derive(Default)]
struct State {
    /// Each layer's name, and the signals that it has started and ended.
    layers: Vec<(String, u64, u64)>,
    /// The calls in flight, with the text so far of those that write the answer.
    calls: BTreeMap<u64, String>,
    answered: u64,
    rows: u64,
    /// What is under way, how far it has got, its length, and its bar.
    loading: Option<(String, u64, u64, &'static str)>,
    announced: HashSet<String>,
    notes: Vec<String>,
    has_stopped: bool,
}

struct Screen {
    all: MultiProgress,
    board: ProgressBar,
    rows: Option<ProgressBar>,
    loading: Option<ProgressBar>,
    frame: usize,
    stopped: bool,
}

impl Live {
    /// `rows` is the length of a batch.
    pub fn start(brain: &Brain, rows: Option<usize>) -> Arc<Self> {
        let layers = brain.plan().layers.into_iter().flatten().map(|layer| (layer.name, 0, 0)).collect();
        Self::with_layers(layers, rows)
    }

    /// For work that passes no layers.
    pub fn without_board() -> Arc<Self> {
        Self::with_layers(Vec::new(), None)
    }

    fn with_layers(layers: Vec<(String, u64, u64)>, rows: Option<usize>) -> Arc<Self> {
        let screen = (!ProgressDrawTarget::stderr().is_hidden()).then(|| Mutex::new(Screen::new(rows)));
        let live = Arc::new(Self { state: Mutex::new(State { layers, ..State::default() }), screen });
        if live.screen.is_some() {
            let live = Arc::downgrade(&live);
            std::thread::spawn(move || draw_until_stopped(&live));
        } else if let Some(rows) = rows {
            let live = Arc::downgrade(&live);
            std::thread::spawn(move || print_lines_until_stopped(&live, rows));
        }
        live
    }

    pub fn hear(&self, event: Event<'_>) {
        let note = match event {
            Event::Warning(message) => print::warning(message),
            Event::Published(what) => style(format!("published {}", tame(what))).for_stderr().dim().to_string(),
            Event::Log { path, line, .. } => {
                format!("{} {}", style(format_args!("log {path}:")).for_stderr().dim(), tame(line))
            }
            Event::Loading { what, total, .. }
                if self.screen.is_none()
                    && total >= WORTH_A_NOTE
                    && self.state.lock().announced.insert(what.into()) =>
            {
                format!("{what}: {}", HumanBytes(total))
            }
            _ if self.screen.is_some() || matches!(event, Event::CallEnded { .. }) => {
                return self.state.lock().follow(event);
            }
            _ => return,
        };
        if self.screen.is_some() { self.state.lock().notes.push(note) } else { aside(note) }
    }

    /// Counts a row of a batch unless it was stopped short, and lets `write` have the terminal if it needs that.
    pub fn row_ended<T>(&self, status: Status, on_terminal: bool, write: impl FnOnce() -> T) -> T {
        self.state.lock().rows += u64::from(matches!(status, Status::Done | Status::Failed));
        if on_terminal { self.cleared(write) } else { write() }
    }

    /// Takes the board off the screen while `work` runs. Only one such work runs at a time.
    pub fn cleared<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.screen {
            Some(screen) => screen.lock().all.suspend(work),
            None => work(),
        }
    }

    /// The calls that models have answered in this pass.
    pub fn answered(&self) -> u64 {
        self.state.lock().answered
    }

    pub fn stop(&self) {
        // An interrupt may find a question on the screen, and must not wait for its answer.
        if let Some(mut screen) = self.screen.as_ref().and_then(|screen| screen.try_lock_for(5 * FRAME_TIME)) {
            screen.stopped = true;
            let _ = screen.all.clear();
            screen.all.set_draw_target(ProgressDrawTarget::hidden());
        }
        let mut state = self.state.lock();
        state.has_stopped = true;
        state.notes.drain(..).for_each(aside);
    }
}

fn draw_until_stopped(live: &Weak<Live>) -> Option<()> {
    loop {
        std::thread::sleep(FRAME_TIME);
        let live = live.upgrade()?;
        let mut screen = live.screen.as_ref()?.lock();
        if screen.stopped {
            return None;
        }
        screen.draw(&live.state);
    }
}

fn print_lines_until_stopped(live: &Weak<Live>, rows: usize) -> Option<()> {
    let began = Instant::now();
    std::thread::sleep(FIRST_LINE_AFTER);
    loop {
        live.upgrade()?.state.lock().print_progress(rows, began.elapsed())?;
        std::thread::sleep(LINE_EVERY);
    }
}

impl State {
    /// None once the run has stopped.
    fn print_progress(&self, rows: usize, time: Duration) -> Option<()> {
        (!self.has_stopped).then(|| {
            aside(format_args!(
                "{} of {}, {} answered, after {}",
                HumanCount(self.rows),
                counted(rows, "row"),
                counted(self.answered, "call"),
                print::seconds(time.as_secs_f64())
            ));
        })
    }
    fn follow(&mut self, event: Event<'_>) {
        match event {
            Event::SignalStarted(signal) if signal.brain.is_none() => self.layers[signal.layer_index].1 += 1,
            Event::SignalEnded(signal) if signal.brain.is_none() => self.layers[signal.layer_index].2 += 1,
            Event::CallStarted { call, .. } => drop(self.calls.insert(call, String::new())),
            Event::Draft { call, text, .. } => {
                let draft = self.calls.entry(call).or_default();
                draft.push_str(text);
                if draft.len() > 2 * DRAFT_BYTES {
                    draft.drain(..draft.floor_char_boundary(draft.len() - DRAFT_BYTES));
                }
            }
            Event::CallEnded(report) => {
                self.calls.remove(&report.call);
                self.answered += report.usage.calls;
                self.loading = None;
            }
            Event::Loading { what, done, total, .. } => {
                self.loading = (done < total).then(|| (what.into(), done, total, LOADING_BAR))
            }
            Event::Learning { what, done, total, .. } => {
                self.loading = (done < total).then(|| (what.into(), done, total, LEARNING_BAR))
            }
            _ => {}
        }
    }

    fn board(&self, spinner: char, with_draft: bool) -> String {
        let (height, width) = Term::stderr().size();
        let height = usize::from(height);
        let width = usize::from(width).saturating_sub(1).max(10);
        let busy = self.layers.iter().position(|(_, started, ended)| started > ended).unwrap_or(0);
        let shown =
            self.layers.iter().skip(busy.min(self.layers.len().saturating_sub(LAYERS_SHOWN))).take(LAYERS_SHOWN);
        let name_width = shown.clone().map(|(name, ..)| name.chars().count()).max().unwrap_or(0).min(30);
        let line = |(name, started, ended): &(String, u64, u64)| {
            let name = one_line(name, name_width);
            let counts = format!("{name:<name_width$}  {}/{}", HumanCount(*ended), HumanCount(*started));
            match (started, started == ended) {
                (0, _) => style(format!("· {name}")).for_stderr().dim().to_string(),
                (_, true) => format!("{} {counts}", style('✓').for_stderr().green()),
                _ => format!("{} {counts}", style(spinner).for_stderr().cyan()),
            }
        };
        let mut lines: Vec<_> = shown.map(line).collect();
        lines.push(
            style(format!("  {} answered, {} in flight", counted(self.answered, "call"), self.calls.len()))
                .for_stderr()
                .dim()
                .to_string(),
        );
        if let Some(draft) = self.calls.values().find(|draft| with_draft && !draft.is_empty()) {
            let draft = tame(draft).replace('\t', "    ");
            let wrapped = textwrap::wrap(&draft, width);
            let room = height.saturating_sub(lines.len() + 4).max(1);
            lines.push(" ".into());
            lines.extend(wrapped[wrapped.len().saturating_sub(room)..].iter().map(|line| format!("{line} ")));
        }
        lines.join("\n")
    }
}

impl Screen {
    fn new(rows: Option<usize>) -> Self {
        let all = MultiProgress::new();
        let board = all.add(bar(0, "{msg}"));
        let rows = rows.map(|rows| all.add(bar(rows as u64, ROWS_BAR)));
        Self { all, board, rows, loading: None, frame: 0, stopped: false }
    }

    fn draw(&mut self, state: &Mutex<State>) {
        self.frame += 1;
        let (board, notes, rows, loading) = {
            let mut state = state.lock();
            let board = state.board(SPINNER[self.frame % SPINNER.len()], self.rows.is_none());
            (board, std::mem::take(&mut state.notes), state.rows, state.loading.clone())
        };
        if !notes.is_empty() {
            let _ = self.all.println(notes.join("\n"));
        }
        if let Some(done) = self.loading.take_if(|bar| loading.as_ref().is_none_or(|(what, ..)| *what != bar.message()))
        {
            done.finish_and_clear();
            self.all.remove(&done);
        }
        if let Some((what, done, total, template)) = loading {
            self.loading
                .get_or_insert_with(|| self.all.add(bar(total, template).with_message(what)))
                .set_position(done);
        }
        self.rows.iter().for_each(|bar| bar.set_position(rows));
        if !state.lock().layers.is_empty() {
            self.board.set_message(board);
        }
    }
}

fn bar(length: u64, template: &str) -> ProgressBar {
    let rate = |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = match state.per_sec() {
            rate @ ..1.0 => write!(out, "{:.1} a minute", rate * 60.0),
            rate => write!(out, "{rate:.1} a second"),
        };
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::with_draw_target(Some(length), ProgressDrawTarget::hidden()).with_style(style.with_key("rate", rate))
}
