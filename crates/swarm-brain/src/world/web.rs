//! Pages, searches and webhooks. Redirects are followed here, so that the guard rules on each step.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use swarm_models::root_cause;
use tokio::sync::Semaphore;
use url::{Host, Url};

use super::address::is_public;
use super::allow::{Range, not_public};
use super::document::Opened;
use super::piece::too_large;
use super::{ActionError, Gathered, Guard, Recognise, Trust, Unread};
use crate::text::excerpt;
use crate::threads::off_thread_in_turn;
use crate::{Problem, ProblemKind};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const REQUEST_TIME: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;
const PAGES_AT_ONCE: usize = 8;
const LONGEST_QUERY: usize = 500;

pub(crate) struct Web {
    /// For public addresses alone, for loopback, and for other named hosts. Each is made when first needed.
    clients: [OnceLock<Result<Client, String>>; 3],
    turns: Semaphore,
}

impl Default for Web {
    fn default() -> Self {
        Self { clients: Default::default(), turns: Semaphore::new(PAGES_AT_ONCE) }
    }
}

/// The connection goes to the very addresses that were checked, so a name cannot change its answer in between.
struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("the name leads to an address that is not public")]
struct NotPublic;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses.iter().all(|address| is_public(address.ip())) {
                return Err(NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter()) as _)
        })
    }
}

/// The problem does not repeat the text, which may hold a credential.
pub(crate) fn address_of(text: &str) -> Result<Url, Problem> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Problem::new("this is not a web address", "it must start with http:// or https://"))
}

/// An address without its login.
pub(crate) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + &url[url::Position::BeforePath..]
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn header(response: &Response, name: HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn broke(error: &reqwest::Error) -> Problem {
    let cause = if error.is_timeout() { "it did not answer in time".into() } else { root_cause(error) };
    Problem::new(cause, "check the address, and that it can be reached from here")
}

fn refused(status: StatusCode) -> Problem {
    Problem::of_kind(
        ProblemKind::HttpRefusal { status: status.as_u16() },
        format!("it answered HTTP {status}"),
        if status.is_server_error() { "try again later" } else { "check the address" },
    )
}

impl Web {
    fn client(&self, url: &Url, range: Range) -> Result<&Client, Problem> {
        let builder = Client::builder()
            .user_agent(concat!("swarm-brain/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIME)
            .timeout(REQUEST_TIME)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        let (index, builder) = match range {
            // A proxy would look the name up itself.
            Range::Public => (0, builder.no_proxy().dns_resolver(PublicOnly)),
            Range::Anywhere if is_loopback(url) => (1, builder.no_proxy()),
            Range::Anywhere => (2, builder),
        };
        let client = self.clients[index].get_or_init(|| builder.build().map_err(|error| root_cause(&error)));
        client.as_ref().map_err(|why| Problem::new(why, "check the system's certificates"))
    }

    /// Sends a request, and again wherever it is redirected with a status that `follows` accepts.
    async fn send(
        &self,
        guard: &Guard,
        (first, trust): (&Url, &Trust),
        request: impl Fn(&Client, Url) -> RequestBuilder,
        follows: fn(u16) -> bool,
    ) -> Result<Response, ActionError> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            let redirected = |problem: Problem| if url == *first { problem } else { problem.about("it redirects") };
            let range = guard.connect(&url, (*trust == Trust::Written).then_some(first)).map_err(redirected)?;
            let response = request(self.client(&url, range)?, url.clone()).send().await.map_err(|error| {
                let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
                match error.is_connect() {
                    _ if causes.any(|cause| cause.is::<NotPublic>()) => {
                        ActionError::NotDone(redirected(not_public(&url)))
                    }
                    true => ActionError::NotDone(broke(&error)),
                    false => ActionError::InDoubt(broke(&error)),
                }
            })?;
            if !follows(response.status().as_u16()) {
                return Ok(response);
            }
            let next = url.join(header(&response, LOCATION)).map(String::from).unwrap_or_default();
            url = address_of(&next).map_err(|problem| problem.about("where it redirects"))?;
        }
        Err(Problem::new(format!("it redirects more than {MOST_REDIRECTS} times"), "check the address").into())
    }

    /// The body and its content type.
    async fn get(&self, guard: &Guard, url: &Url, trust: &Trust) -> Result<(Vec<u8>, String), Problem> {
        let _turn = self.turns.acquire().await;
        let sent = self.send(
            guard,
            (url, trust),
            |client, url| client.get(url),
            |status| matches!(status, 301..=303 | 307 | 308),
        );
        let mut response = sent.await.map_err(ActionError::problem)?;
        if !response.status().is_success() {
            return Err(refused(response.status()));
        }
        let mut body = Vec::new();
        while body.len() <= guard.largest && response.content_length().unwrap_or(0) <= guard.largest as u64 {
            match response.chunk().await.map_err(|error| broke(&error))? {
                Some(chunk) => body.extend_from_slice(&chunk),
                None => return Ok((body, header(&response, CONTENT_TYPE).to_lowercase())),
            }
        }
        Err(too_large(guard.largest))
    }

    /// A page's text.
    pub async fn page(
        &self,
        guard: &Guard,
        (address, trust): (&str, &Trust),
        ocr: Option<&dyn Recognise>,
    ) -> Result<Gathered, Unread> {
        let url = address_of(address).map_err(|problem| problem.about(format_args!("`{}`", excerpt(address, 80))))?;
        let source = shown(&url);
        let options = guard.reading_options();
        let about = |problem: Problem| problem.about(excerpt(&source, 200));
        let (body, kind) = self
            .get(guard, &url, if guard.is_given(address) { &Trust::Written } else { trust })
            .await
            .map_err(about)?;
        let opened = off_thread_in_turn(&guard.parsers, move || Opened::of_page(body, &kind, &options)).await;
        let document = opened.map_err(about)?.read(ocr).await.map_err(|unread| unread.about(&excerpt(&source, 200)))?;
        Ok(Gathered::of_document(&source, document))
    }

    /// The first `top` pages that a SearXNG server finds and that can be read.
    pub async fn search(
        &self,
        guard: &Guard,
        (engine, trust): (&str, &Trust),
        query: &str,
        top: usize,
        ocr: Option<&dyn Recognise>,
    ) -> Result<Gathered, Problem> {
        let mut url = address_of(engine).map_err(|problem| problem.about("`Engine`"))?;
        let name = format!("the search engine at {}", url.origin().ascii_serialization());
        url.set_path(&format!("{}/search", url.path().trim_end_matches('/').trim_end_matches("/search")));
        // At the start of a word, these marks would choose an engine, a language, a time limit or a redirect.
        let query = excerpt(query, LONGEST_QUERY);
        let words: Vec<_> = query.split_whitespace().map(|word| word.trim_start_matches(['!', ':', '<'])).collect();
        url.query_pairs_mut().append_pair("q", &words.join(" ")).append_pair("format", "json");

        let hint = "check `Engine`, and that `json` is among `search.formats` in its settings.yml";
        let (body, _) = self.get(guard, &url, trust).await.map_err(|problem| match problem.kind {
            ProblemKind::HttpRefusal { status: 429 } => {
                problem.about(&name).with_hint("set `server.limiter: false` in its settings.yml")
            }
            ProblemKind::HttpRefusal { .. } => problem.about(&name).with_hint(hint),
            _ => problem.about(&name),
        })?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let results = answer["results"]
            .as_array()
            .ok_or_else(|| Problem::new(format!("{name} sent no results as JSON"), hint))?;

        if results.is_empty() && answer["unresponsive_engines"].as_array().is_some_and(|failed| !failed.is_empty()) {
            let failed = excerpt(&answer["unresponsive_engines"].to_string(), 200);
            return Err(Problem::new(format!("{name} got no answer from its engines: {failed}"), "try again later"));
        }

        let mut links = results.iter().filter_map(|result| result["url"].as_str());
        let mut gathered = Gathered::default();
        let untrusted = Trust::NONE;
        let mut wanted = top;
        loop {
            let pages =
                join_all(links.by_ref().take(wanted).map(|link| self.page(guard, (link, &untrusted), ocr))).await;
            if pages.is_empty() {
                return Ok(gathered);
            }
            for page in pages {
                match page {
                    Ok(page) => {
                        gathered.append(page);
                        wanted -= 1;
                    }
                    Err(Unread::OcrStopped(problem)) => return Err(problem),
                    Err(Unread::Spoilt(problem)) => gathered.passed_over.push(problem.to_string()),
                }
            }
        }
    }

    /// Posts JSON. A webhook's path is often its key, so problems name only its host.
    pub async fn post(
        &self,
        guard: &Guard,
        target: (&Url, &Trust),
        body: &Value,
        key: &str,
    ) -> Result<(), ActionError> {
        let request = |client: &Client, url| {
            client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .header("idempotency-key", key)
                .body(body.to_string())
        };
        let status = self.send(guard, target, request, |status| matches!(status, 301 | 307 | 308)).await?.status();
        match status.as_u16() {
            // 303 says that the post was taken, and where to see what came of it.
            200..300 | 303 => Ok(()),
            302 => Err(ActionError::InDoubt(Problem::new(
                "it answered HTTP 302, which may or may not mean that it took the post",
                "give the address that it redirects to",
            ))),
            500 | 502 | 504 => Err(ActionError::InDoubt(refused(status))),
            _ => Err(refused(status).into()),
        }
    }
}
