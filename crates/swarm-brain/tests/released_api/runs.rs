//! Runs, and the events that they tell of.

use std::fmt::Debug;
use std::time::Duration;

use swarm_brain::{
    Brain, CallReport, Event, Interrupt, Journal, Learned, Problem, Question, Reply, Request, Ruling, Run, Signal,
    Thought, Usage,
};

implements!(Run);
implements!(Interrupt: Debug, Clone);
implements!(Learned: Debug, Clone, Default, Eq);
implements!(Event<'static>: Debug, Copy);
implements!(CallReport<'static>: Debug);

fn methods_of_run() {
    let _: fn(&Brain) -> Run = Run::new;
    let _: fn(Run, Journal) -> Run = Run::journal;
    let _: fn(Run, &str, &str) -> Run = Run::after;
    let _: fn(Run) -> Run = Run::keep_signals;
    let _: fn(Run, &str) -> Run = Run::may_read;
    let _: fn(&Run) -> Interrupt = Run::interrupter;
    let _: fn(&Interrupt) = Interrupt::interrupt;
}

fn run_on_event(run: Run, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Run {
    Run::on_event(run, observer)
}

fn run_reviewer<Review>(run: Run, reviewer: impl Fn(Question) -> Review + Send + Sync + 'static) -> Run
where
    Review: Future<Output = Option<Ruling>> + Send + 'static,
{
    Run::reviewer::<Review>(run, reviewer)
}

fn run_think(run: Run, task: &str) -> impl Future<Output = Thought> + Send {
    Run::think(run, task)
}

fn run_learn(run: Run) -> impl Future<Output = Result<Vec<Learned>, Problem>> + Send + 'static {
    Run::learn(run)
}

fn fields_of_learned(learned: Learned) {
    let _: String = learned.name;
    let _: usize = learned.files;
    let _: usize = learned.passages;
    let _: usize = learned.read;
    let _: usize = learned.removed;
    let _: usize = learned.embedded;
    let _: Vec<String> = learned.passed_over;
}

fn variants_of_event_that_users_can_make<'a>(signal: &'a Signal, report: &'a CallReport<'a>, text: &'a str) {
    let _: Event<'a> = Event::SignalStarted(signal);
    let _: Event<'a> = Event::SignalEnded(signal);
    let _: Event<'a> = Event::Answer(text);
    let _: Event<'a> = Event::CallEnded(report);
    let _: Event<'a> = Event::Published(text);
    let _: Event<'a> = Event::Warning(text);
}

fn fields_of_event<'a>(event: Event<'a>) {
    match event {
        Event::SignalStarted(signal) | Event::SignalEnded(signal) => {
            let _: &'a Signal = signal;
        }
        Event::CallStarted { call, path, host, .. } => {
            let _: u64 = call;
            let _: &'a str = path;
            let _: &'a str = host;
        }
        Event::Draft { call, text, .. } => {
            let _: u64 = call;
            let _: &'a str = text;
        }
        Event::Answer(text) | Event::Published(text) | Event::Warning(text) => {
            let _: &'a str = text;
        }
        Event::CallEnded(report) => {
            let _: &'a CallReport<'a> = report;
        }
        Event::Loading { what, done, total, .. } | Event::Learning { what, done, total, .. } => {
            let _: &'a str = what;
            let _: u64 = done;
            let _: u64 = total;
        }
        Event::Log { path, line, .. } => {
            let _: &'a str = path;
            let _: &'a str = line;
        }
        _ => {}
    }
}

fn fields_of_call_report<'a>(report: CallReport<'a>) {
    let _: u64 = report.call;
    let _: &'a str = report.path;
    let _: &'a str = report.provider;
    let _: &'a str = report.model;
    let _: Option<&'a str> = report.host;
    let _: &'a Request = report.request;
    let _: Result<&'a Reply, &'a str> = report.reply;
    let _: Usage = report.usage;
    let _: Duration = report.time;
}
