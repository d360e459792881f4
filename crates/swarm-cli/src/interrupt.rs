//! Ctrl-C and SIGTERM.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use swarm_brain::Interrupt;
use tokio::runtime::Runtime;

use crate::refusal::INTERRUPTED;

/// How long a run gets to write its output. Its journal is safe however it ends.
const GRACE: Duration = Duration::from_secs(5);
/// A signal this soon after the first is the same one: `timeout` signals both its child and the child's group.
const ECHO: Duration = Duration::from_millis(200);

static CURRENT: Mutex<Option<Interrupt>> = Mutex::new(None);

/// From now on a signal interrupts the current run. With no run, or for the second time, it ends the process.
pub fn listen(runtime: &Runtime) {
    let _context = runtime.enter();
    let Ok(mut signals) = Signals::new() else { return };
    runtime.spawn(async move {
        signals.next().await;
        if now() {
            let _ = tokio::time::timeout(GRACE, signals.again()).await;
        }
        std::process::exit(INTERRUPTED.into());
    });
}

/// For a server: waits for the first signal from now on. The second ends the process.
pub fn first(runtime: &Runtime) -> impl Future<Output = ()> + use<> {
    let _context = runtime.enter();
    let signals = Signals::new();
    async move {
        let Ok(mut signals) = signals else { return std::future::pending().await };
        signals.next().await;
        tokio::spawn(async move {
            signals.again().await;
            std::process::exit(INTERRUPTED.into());
        });
    }
}

pub fn set_current(run: Option<Interrupt>) {
    *CURRENT.lock() = run;
}

/// Interrupts the current run, if there is one.
pub fn now() -> bool {
    CURRENT.lock().as_ref().map(Interrupt::interrupt).is_some()
}

impl Signals {
    async fn again(&mut self) {
        let first = Instant::now();
        while first.elapsed() < ECHO {
            self.next().await;
        }
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak, tokio::signal::windows::CtrlClose);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?))
    }

    async fn next(&mut self) {
        let Self(interrupt, break_key, closed_window) = self;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = break_key.recv() => {}
            _ = closed_window.recv() => {}
        }
    }
}
