//! `swarm serve` and `swarm mcp`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use swarm_brain::{Home, RunSpec};
use swarm_server::{Access, Server, served_name};
use tokio::net::{TcpListener, TcpSocket};

use crate::args::{ListenArgs, ServedArgs};
use crate::print::{aside, warning};
use crate::server_log::ServerLog;

use crate::refusal::{Exit, Refusal};
use crate::runtime::runtime;
use crate::traces::Traces;
use crate::{interrupt, setup, temporal};

/// Connections that may wait to be accepted.
const BACKLOG: u32 = 4096;

pub fn serve(brains: ServedArgs, args: ListenArgs) -> Exit {
    let mut address = args.listen.to_socket_addrs().ok().and_then(Iterator::min).ok_or_else(|| {
        let hint = "give an address and a port, as in 127.0.0.1:8642, or 0.0.0.0:8642 for every network";
        Refusal::usage(format!("`{}` is no address to listen at", args.listen), hint)
    })?;
    let token = args.token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    let loopback = address.ip().is_loopback();
    if !loopback && token.is_none() {
        let message = format!("anyone who can reach {address} could run these brains and read their history");
        return Err(Refusal::usage(message, "set SWARM_TOKEN to a long secret, or give `--token`"));
    }
    let access = Access { token, origins: args.allow_origin, hosts: args.allow_host, loopback };
    let runtime = runtime()?;
    let traces = Traces::from_env();
    let (server, names) = open(brains, traces.as_ref())?;
    let stop = interrupt::first(&runtime);
    let listener = runtime.block_on(async { listen(address) }).map_err(|error| {
        Refusal::failure(
            format!("cannot listen at {address}: {error}"),
            "choose another address or port with `--listen`",
        )
    })?;
    address = listener.local_addr()?;
    aside(format_args!("Serving {names}. The page and Ollama's routes are at this address, and OpenAI's below /v1:"));
    writeln!(io::stdout(), "http://{address}")?;
    if args.open {
        open_in_the_browser(address);
    }
    runtime.block_on(server.http(listener, access, stop));
    runtime.block_on(temporal::settle());
    Ok(0)
}

fn open_in_the_browser(mut address: SocketAddr) {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    // A browser that runs in the terminal returns only when it is closed.
    std::thread::spawn(move || {
        if let Err(error) = webbrowser::open(&format!("http://{address}")) {
            aside(warning(&format!("no browser could be opened ({error}); open the address above in one")));
        }
    });
}

pub fn mcp(brains: ServedArgs) -> Exit {
    let runtime = runtime()?;
    let traces = Traces::from_env();
    let (server, names) = open(brains, traces.as_ref())?;
    aside(format_args!("Serving {names} to the MCP client on standard input."));
    let served = runtime.block_on(server.mcp(interrupt::first(&runtime)));
    runtime.block_on(temporal::settle());
    served.map(|()| 0).map_err(|error| Refusal::failure(error, "let an MCP client start this command"))
}

fn open(args: ServedArgs, traces: Option<&Traces>) -> Result<(Server, String), Refusal> {
    let mut specs = Vec::<RunSpec>::new();
    for given in &args.brains {
        let name = served_name(given);
        if let Some(twin) = specs.iter().find(|other| served_name(&other.brain).to_lowercase() == name.to_lowercase()) {
            let message = format!("{} and {} would both be `{name}`", twin.brain.display(), given.display());
            return Err(Refusal::usage(message, "rename one of them"));
        }
        let mut spec = RunSpec::new(given);
        spec.choices = args.choices.clone().into();
        spec.cache = args.cache;
        specs.push(spec);
    }
    let names: Vec<_> = args.brains.iter().map(|given| served_name(given)).collect();
    let log = ServerLog::new(traces);
    let server =
        Server::new(specs, setup::loader(), &Home::from_env(), log, args.queue.get(), std::env::current_exe()?)?;
    Ok((server, names.join(", ")))
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
