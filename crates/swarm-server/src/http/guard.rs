//! Who may ask. A page from elsewhere can make a browser call a loopback address, even under a name of its own, so
//! `Origin` and `Host` are checked there too.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER};
use axum::http::uri::Authority;
use axum::http::{HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::page;
use crate::fault::{Fault, excerpt};

/// Who may use the server.
pub struct Access {
    /// What a request must bear.
    pub token: Option<String>,
    /// The origins, beside the server's own, whose pages may call it.
    pub origins: Vec<String>,
    /// The names, beside addresses and `localhost`, under which it is reached.
    pub hosts: Vec<String>,
    /// Whether it listens on loopback alone, so that no other address can be its own.
    pub loopback: bool,
}

impl Access {
    pub(super) fn cors(&self) -> Option<CorsLayer> {
        // Every origin that gets this far has been admitted.
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::mirror_request())
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([RETRY_AFTER, HeaderName::from_static("x-should-retry")]);
        (!self.origins.is_empty()).then_some(cors)
    }

    fn admits_host(&self, authority: &str) -> bool {
        let Some(authority) = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@')) else {
            return false;
        };
        let host = authority.host();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let mut names = self.hosts.iter().map(String::as_str).chain(["localhost"]);
        address.is_ok_and(|address| address.is_loopback() || !self.loopback)
            || names.any(|name| name.eq_ignore_ascii_case(host) || name.eq_ignore_ascii_case(authority.as_str()))
    }

    fn admits_origin(&self, origin: &str, host: &str) -> bool {
        let own = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        own.is_some_and(|own| own.eq_ignore_ascii_case(host))
            || self.origins.iter().any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }
}

fn header(request: &Request, name: HeaderName) -> Option<String> {
    request.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
}

pub(super) async fn place(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response, Fault> {
    let foreign = |what: &str, value: &str| {
        let message = format!("the {what} `{}` is not allowed", excerpt(value, 80));
        Fault::new(StatusCode::FORBIDDEN, message, format!("if it is yours, serve with `--allow-{what}` and its name"))
    };
    let host = header(&request, HOST).unwrap_or_default();
    if !access.admits_host(&host) {
        return Err(foreign("host", &host));
    }
    match header(&request, ORIGIN) {
        Some(origin) if !access.admits_origin(&origin, &host) => Err(foreign("origin", &origin)),
        _ => Ok(next.run(request).await),
    }
}

pub(super) async fn token(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response, Fault> {
    let is_public = request.uri().path() == "/healthz" || page::is_asked_for(&request);
    if let Some(token) = access.token.as_ref().filter(|_| !is_public) {
        let borne = header(&request, AUTHORIZATION).unwrap_or_default();
        let (scheme, given) = borne.split_once(' ').unwrap_or_default();
        // Hashes are compared in constant time.
        if !scheme.eq_ignore_ascii_case("bearer")
            || blake3::hash(given.trim().as_bytes()) != blake3::hash(token.as_bytes())
        {
            let hint = "send the server's token as `Authorization: Bearer TOKEN`, which is a client's API key";
            return Err(
                Fault::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong", hint).code("invalid_api_key")
            );
        }
    }
    Ok(next.run(request).await)
}
