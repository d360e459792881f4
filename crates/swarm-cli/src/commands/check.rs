//! `swarm check`.

use std::io::{self, Write};

use console::style;
use swarm_brain::{Brain, Host};

use crate::args::BrainArgs;
use crate::driver::Driver;
use crate::print::{self, counted, seconds, tame};
use crate::refusal::{Exit, FAILED};
use crate::setup;

pub fn check(args: BrainArgs, probe: bool) -> Exit {
    let brain = setup::load(args)?;
    let mut out = io::stdout();
    writeln!(out, "{}", style(tame(brain.name())).bold())?;
    if !brain.description().is_empty() {
        writeln!(out, "{}", tame(brain.description().trim()))?;
    }
    draw(&mut out, &brain)?;

    let hosts = brain.hosts();
    let touches = brain.touches();
    writeln!(
        out,
        "\nIt may touch{}",
        if hosts.is_empty() && touches.is_empty() { " nothing outside itself." } else { ":" }
    )?;
    for host in &hosts {
        writeln!(out, "  model    {}, {}", describe(host), counted(host.slots(), "slot"))?;
    }
    for touch in touches {
        writeln!(out, "  {:<8} {}", touch.kind, tame(&touch.target))?;
    }
    let warnings = brain.warnings();
    if warnings.is_empty() {
        writeln!(out, "\nIt has no mistakes.")?;
    } else {
        writeln!(out, "\nIt has no mistakes, and {}.", counted(warnings.len(), "warning"))?;
    }
    for warning in warnings {
        print::aside(print::warning(&warning.to_string()));
        print::line_and_next_step(&warning);
    }
    if probe { probe_all(&mut out, hosts) } else { Ok(0) }
}

fn draw(out: &mut impl Write, brain: &Brain) -> io::Result<()> {
    let groups = brain.plan().layers;
    let width = groups.iter().flatten().map(|layer| layer.name.chars().count()).max().unwrap_or(0);
    writeln!(out, "\n  task")?;
    for group in &groups {
        writeln!(out, "  ↓")?;
        for (index, layer) in group.iter().enumerate() {
            let mark = match (index == 0, index + 1 == group.len()) {
                (true, true) => '●',
                (true, false) => '┌',
                (false, false) => '├',
                (false, true) => '└',
            };
            let steps = if layer.steps.is_empty() { "passes the task on".into() } else { layer.steps.join("; ") };
            writeln!(out, "  {mark} {:<width$}  {}", style(tame(&layer.name)).bold(), tame(&steps))?;
        }
    }
    writeln!(out, "  ↓\n  result")
}

fn describe(host: &Host) -> String {
    let place = if host.address().is_empty() { "in this process".into() } else { format!("at {}", host.address()) };
    let label = if host.address().contains(host.label()) || [host.model(), "local"].contains(&host.label()) {
        String::new()
    } else {
        format!(" ({})", host.label())
    };
    tame(&format!("{} {place}{label}", host.model())).into()
}

fn probe_all(out: &mut impl Write, hosts: Vec<Host>) -> Exit {
    let driver = Driver::new()?;
    let mut code = 0;
    writeln!(out, "\nTrying {}:", counted(hosts.len(), "host"))?;
    let probes: Vec<_> = hosts
        .into_iter()
        .map(|host| (describe(&host), driver.runtime.spawn(async move { host.probe().await })))
        .collect();
    for (host, probe) in probes {
        match driver.runtime.block_on(probe).map_err(io::Error::other)? {
            Ok(time) => writeln!(out, "  {} {host} answered in {}", style('✓').green(), seconds(time.as_secs_f64()))?,
            Err(problem) => {
                code = FAILED;
                writeln!(out, "  {} {host}: {}", style('✗').red(), tame(&problem.to_string()))?;
                problem.hint().map_or(Ok(()), |hint| writeln!(out, "    {} {}", style("next:").cyan(), tame(hint)))?;
            }
        }
    }
    Ok(code)
}
