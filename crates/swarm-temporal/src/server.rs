//! The connection to a Temporal server, and what its errors mean.

use std::time::Duration;

use swarm_brain::{Fault, FaultKind};
use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, RetryOptions};
use temporalio_common::envconfig::load_client_config_profile;
use tokio::sync::OnceCell;

const CONNECT_TIME: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(500);
const SETTINGS: &str = "check the address, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and the TEMPORAL_TLS variables";

/// It connects when it is first used.
pub(crate) struct Server {
    /// None leaves it to the environment.
    address: Option<String>,
    client: OnceCell<Client>,
}

impl Server {
    pub fn new(address: Option<&str>) -> Self {
        Self { address: address.map(String::from), client: OnceCell::new() }
    }

    pub async fn client(&self) -> Result<&Client, Fault> {
        self.client.get_or_try_init(|| self.connect()).await
    }

    async fn connect(&self) -> Result<Client, Fault> {
        let wrong = |error: &dyn std::error::Error| {
            Fault::new(FaultKind::Unusable, format!("the settings for Temporal are wrong: {error}")).hint(SETTINGS)
        };
        let mut profile = load_client_config_profile(Default::default(), None).map_err(|error| wrong(&error))?;
        profile.address = self.address.clone().or(profile.address);
        let namespace = profile.namespace.take().unwrap_or_else(|| "default".into());
        let mut options = ConnectionOptions::try_from(profile).map_err(|error| wrong(&error))?;
        options.identity = identity();
        options.retry_options = RetryOptions::builder().max_elapsed_time(Some(CONNECT_TIME / 2)).build();
        let target = &options.target;
        let at = format!("{}:{}", target.host_str().unwrap_or_default(), target.port_or_known_default().unwrap_or(0));
        let away = |why: &str| unreachable(format!("the Temporal server at {at} cannot be reached: {why}"));
        let connection = match tokio::time::timeout(CONNECT_TIME, Connection::connect(options)).await {
            Ok(Ok(connection)) => connection,
            Ok(Err(ClientConnectError::SystemInfoCallError(status))) if !is_passing(&status) => {
                return Err(fault(&status));
            }
            Ok(Err(ClientConnectError::SystemInfoCallError(status))) => return Err(away(status.message())),
            Ok(Err(ClientConnectError::InvalidHeaders(_))) => {
                return Err(
                    Fault::new(FaultKind::Unusable, "a key or header for Temporal cannot be sent").hint(SETTINGS)
                );
            }
            Ok(Err(error)) => return Err(away(&innermost(&error))),
            Err(_) => return Err(away("it does not answer")),
        };
        Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| wrong(&error))
    }
}

/// How this process is named on the server and in messages.
pub(crate) fn identity() -> String {
    format!("{}@{}", std::process::id(), gethostname::gethostname().display())
}

pub(crate) fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn unreachable(reason: String) -> Fault {
    Fault::new(FaultKind::Unreachable, reason).hint("check the address, or start one with `temporal server start-dev`")
}

fn is_passing(status: &Status) -> bool {
    use Code::*;
    matches!(
        status.code(),
        Unavailable | DeadlineExceeded | ResourceExhausted | Aborted | Cancelled | Internal | Unknown
    )
}

pub(crate) fn fault(status: &Status) -> Fault {
    let refused = Fault::new(FaultKind::Unusable, format!("the Temporal server refuses: {}", status.message()));
    match status.code() {
        Code::ResourceExhausted => {
            Fault::new(FaultKind::Throttled, format!("the Temporal server is busy: {}", status.message()))
        }
        _ if is_passing(status) => unreachable(format!("the Temporal server cannot be reached: {}", status.message())),
        Code::Unimplemented => {
            refused.hint("use a server of version 1.31 or later, with standalone activities enabled")
        }
        _ => refused.hint(SETTINGS),
    }
}

/// A message that cannot be written or read.
pub(crate) fn garbled(error: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Rejected, format!("a message through Temporal is not understood: {error}"))
        .hint("run the same version of `swarm` on every machine")
}

/// Repeats a request, which must be safe to repeat, for as long as the server is away or busy. A vigil sets the limit.
pub(crate) async fn patiently<T, F: Future<Output = Result<T, Fault>>>(request: impl Fn() -> F) -> Result<T, Fault> {
    loop {
        match request().await {
            Err(fault) if will_pass(&fault) => rest().await,
            ended => return ended,
        }
    }
}

pub(crate) fn will_pass(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::Unreachable | FaultKind::Throttled)
}

pub(crate) async fn rest() {
    tokio::time::sleep(PAUSE).await;
}

pub(crate) fn with_kind(mut fault: Fault, kind: FaultKind) -> Fault {
    fault.kind = kind;
    fault
}
