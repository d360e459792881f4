//! The flags of the commands that offer brains to other programs.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::shared::Choices;

#[derive(Args)]
pub struct ServedArgs {
    /// Folders, YAML files or built-in brains; each is served under the name of its folder or file
    #[arg(required = true, value_name = "BRAIN")]
    pub brains: Vec<PathBuf>,
    #[command(flatten)]
    pub choices: Choices,
    /// Reuse the replies to identical calls in earlier runs
    #[arg(long)]
    pub cache: bool,
    /// Take this many runs at once, and refuse more
    #[arg(long, value_name = "N", default_value = "1000")]
    pub queue: NonZeroUsize,
}

#[derive(Args)]
pub struct ListenArgs {
    /// The address and port; any but a loopback address needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642")]
    pub listen: String,
    /// What clients must give as their API key; the variable keeps it out of the list of processes
    #[arg(long, env = "SWARM_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Let pages from this origin call the server, as in https://chat.example.com
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    pub allow_origin: Vec<String>,
    /// Answer under this name too, as in host.docker.internal
    #[arg(long, value_name = "NAME", value_parser = host)]
    pub allow_host: Vec<String>,
    /// Open the page in the browser
    #[arg(long)]
    pub open: bool,
}

fn origin(text: &str) -> Result<String, &'static str> {
    let whole = text.trim_end_matches('/').split_once("://").is_some_and(|(_, rest)| host(rest).is_ok());
    whole.then(|| text.into()).ok_or("write one origin with its scheme and no path, as in http://localhost:3000")
}

fn host(text: &str) -> Result<String, &'static str> {
    let plain = !text.is_empty() && !text.contains(['/', '*', ',', ' ']);
    plain.then(|| text.into()).ok_or("write one name without a scheme, as in host.docker.internal")
}
