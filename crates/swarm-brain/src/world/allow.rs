//! `Allow`: the one place that rules on a path, an address or a recipient that no one trusted has chosen.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lettre::Address;
use url::{Host, Url};

use super::address::is_public;
use super::{Located, Trust};
use crate::paths::{host_in, may_lie_in, real, shown};
use crate::text::excerpt;
use crate::{Problem, ProblemKind};

/// A brain's rules, with the flags' added. The paths are absolute.
#[derive(Debug, Clone, Default)]
pub(crate) struct Allow {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub net: Vec<NetRule>,
    /// Whole addresses, or `@domain`, in lower case.
    pub mail: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum NetRule {
    Public,
    /// The public hosts with this ending, which starts with a dot.
    Below(String),
    /// This host, wherever it is, on this port or on all.
    Named(String, Option<u16>),
}

impl NetRule {
    pub const HINT: &str =
        "write a host such as example.com or localhost:8080, or \"*.example.com\", or \"*\" for all public ones";

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text == "*" {
            return Some(Self::Public);
        }
        let bare = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
        let (below, bare) = bare.strip_prefix("*.").map_or((false, bare), |rest| (true, rest));
        let (host, port) = match bare.rsplit_once(':').filter(|_| !bare.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (bare, None),
        };
        let host = Host::parse(host.trim_end_matches('.')).ok().filter(|_| !host.contains('*'))?.to_string();
        if below { port.is_none().then(|| Self::Below(format!(".{host}"))) } else { Some(Self::Named(host, port)) }
    }
}

impl fmt::Display for NetRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Public => out.write_str("any public address"),
            Self::Below(ending) => write!(out, "*{ending}"),
            Self::Named(host, None) => out.write_str(host),
            Self::Named(host, Some(port)) => write!(out, "{host}:{port}"),
        }
    }
}

/// How far a connection to a permitted host may lead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Range {
    Anywhere,
    /// Its name must resolve to public addresses alone.
    Public,
}

/// The rules that hold for one brain in one run.
#[derive(Clone)]
pub(crate) struct Guard {
    pub allow: Arc<Allow>,
    /// The real paths of the brains' own files, the `models.yaml` files and the state folder.
    pub private: Arc<[PathBuf]>,
    /// The task, if the user gave it in person.
    pub given: Option<Arc<str>>,
    /// `Limits.FileSize`.
    pub largest: usize,
    /// That of the text files which have no byte order mark.
    pub encoding: Option<swarm_documents::Encoding>,
    /// Turns at reading a document or drawing a page.
    pub parsers: Arc<tokio::sync::Semaphore>,
}

impl Guard {
    pub fn is_private(&self, real: &Path) -> bool {
        self.private.iter().any(|private| may_lie_in(real, private))
    }

    pub(super) fn is_given(&self, text: &str) -> bool {
        self.given.as_deref().is_some_and(|given| given.trim() == text.trim())
    }

    /// Windows logs on to a host as soon as a path on it is looked at, so such a path is first ruled on by its text.
    pub(super) fn require_known_host(&self, target: &Located, roots: &[PathBuf]) -> Result<(), Problem> {
        let Some(host) = host_in(Path::new(&target.text)) else { return Ok(()) };
        let mut known = roots.iter().cloned().chain(target.spelled_folder()).chain([target.base.clone()]);
        let is_on_it = |root: PathBuf| host_in(&real(&root)).as_ref() == Some(&host);
        if target.trust == Trust::Written || self.is_given(&target.text) || known.any(is_on_it) {
            return Ok(());
        }
        Err(Problem::new(
            format!("`{}` is on another machine, on which `Allow` names no folder", excerpt(&target.text, 120)),
            "if that is wanted, add its folder to `Allow.Read` or `Allow.Write`",
        ))
    }

    /// Rules on reading `path`, which is the target or lies within it. Gives its real path.
    pub(super) fn read(&self, target: &Located, path: &Path) -> Result<PathBuf, Problem> {
        let real = real(path);
        let given = |given: &str| Located::new(Path::new(""), given, Trust::NONE).covers(&real);
        let permitted = self.permits(target, &real, &self.allow.read)
            || target.trust == Trust::NONE && self.given.as_deref().is_some_and(given);
        self.rule(target, real, permitted, "Read")
    }

    /// Rules on writing the target. Gives its real path.
    pub fn write(&self, target: &Located) -> Result<PathBuf, Problem> {
        self.require_known_host(target, &self.allow.write)?;
        let real = real(&target.path());
        let permitted = self.permits(target, &real, &self.allow.write);
        self.rule(target, real, permitted, "Write")
    }

    fn permits(&self, target: &Located, real_path: &Path, roots: &[PathBuf]) -> bool {
        roots.iter().cloned().chain(target.spelled_folder()).any(|root| real_path.starts_with(real(&root)))
    }

    fn rule(&self, target: &Located, real: PathBuf, permitted: bool, key: &str) -> Result<PathBuf, Problem> {
        let text = excerpt(&target.text, 120);
        let flag = key.to_lowercase();
        match target.trust {
            Trust::Written => Ok(real),
            _ if self.is_private(&real) => Err(Problem::new(
                format!(
                    "`{text}` leads to a brain's own files, its models or the state folder, which no task or script may {flag}"
                ),
                "no `Allow` rule opens those; use another folder",
            )),
            _ if permitted => Ok(real),
            _ => {
                let leads = excerpt(&shown(&real), 200);
                Err(Problem::of_kind(
                    ProblemKind::NotAllowed { key: key.into(), target: leads.to_string() },
                    format!("`{text}` leads to {leads}, which is outside `Allow.{key}`"),
                    format!(
                        "if that is wanted, add it or its folder to the brain, as in `Allow: {{{key}: [{leads}]}}`"
                    ),
                ))
            }
        }
    }

    /// Rules on one request. `trusted` is the address that it began at, if the author or the user wrote that out.
    pub(super) fn connect(&self, url: &Url, trusted: Option<&Url>) -> Result<Range, Problem> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let port = url.port_or_known_default();
        // A default port counts as none here, so a site may move a visitor from http to https.
        let site = |url: &Url| (url.host_str().unwrap_or_default().trim_start_matches("www.").to_owned(), url.port());
        let same_site = trusted.is_some_and(|first| site(first) == site(url));
        let names = |rule: &NetRule| matches!(rule, NetRule::Named(name, only) if name == host && only.is_none_or(|_| *only == port));
        let covers = |rule: &NetRule| {
            *rule == NetRule::Public || matches!(rule, NetRule::Below(ending) if host.ends_with(ending))
        };
        if same_site || self.allow.net.iter().any(names) {
            return Ok(Range::Anywhere);
        }
        match (self.allow.net.iter().any(covers), url.host()) {
            (false, _) => Err(refuse_host(url, "is outside `Allow.Net`")),
            (_, Some(Host::Ipv4(address))) if !is_public(address.into()) => Err(not_public(url)),
            (_, Some(Host::Ipv6(address))) if !is_public(address.into()) => Err(not_public(url)),
            _ => Ok(Range::Public),
        }
    }

    pub fn mail(&self, recipient: &Address, trust: &Trust) -> Result<(), Problem> {
        let whole = recipient.to_string().to_lowercase();
        let domain = format!("@{}", recipient.domain().to_lowercase());
        // `a%b@c`, `b!a@c` and `"a@b"@c` ask the server at c to pass the mail on to b.
        let plain = !recipient.user().contains(['%', '!', '@']);
        if *trust == Trust::Written || self.allow.mail.iter().any(|rule| *rule == whole || plain && *rule == domain) {
            return Ok(());
        }
        Err(Problem::new(
            format!("the recipient {recipient} is outside `Allow.Mail`"),
            format!(
                "if that is wanted, add `Allow: {{Mail: [\"{}\"]}}` to the brain",
                if plain { domain } else { whole }
            ),
        ))
    }
}

pub(super) fn not_public(url: &Url) -> Problem {
    refuse_host(url, "is not a public address, so `Allow.Net` must name it")
}

fn refuse_host(url: &Url, why: &str) -> Problem {
    let host = NetRule::Named(url.host_str().unwrap_or_default().into(), url.port());
    Problem::of_kind(
        ProblemKind::NotAllowed { key: "Net".into(), target: host.to_string() },
        format!("{host} {why}"),
        format!("if that is wanted, add `Allow: {{Net: [\"{host}\"]}}` to the brain"),
    )
}
