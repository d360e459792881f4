//! How the hosts are doing.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use swarm_brain::Host;
use utoipa::ToSchema;

use super::shapes::{Answer, Error};
use crate::fault::Fault;
use crate::http::body::Body;
use crate::http::shared::Shared;
use crate::manager::RunManager;

const TIME_FOR_A_CHECK: Duration = Duration::from_secs(120);

#[derive(Serialize, ToSchema)]
pub(super) struct Hosts {
    hosts: Vec<HostState>,
}

/// One model on one host, as the calls of this server have found it.
#[derive(Serialize, ToSchema)]
struct HostState {
    host: String,
    model: String,
    /// Empty for the embedded engine.
    address: String,
    /// Null until it has been called.
    up: Option<bool>,
    slots: usize,
    /// Its calls in flight.
    busy: usize,
    /// The calls that wait for one of its model's slots.
    queued: usize,
    /// Of its latest calls.
    seconds_a_call: Option<f64>,
    /// Written, by one call.
    tokens_a_second: Option<f64>,
    last_fault: Option<LastFault>,
}

#[derive(Serialize, ToSchema)]
struct LastFault {
    message: String,
    hint: Option<String>,
    seconds_ago: f64,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HostName {
    host: String,
    model: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Checked {
    /// How long the call took. Null if it failed.
    seconds: Option<f64>,
    error: Option<String>,
}

fn hosts_of(manager: &RunManager) -> Vec<Host> {
    let mut hosts = Vec::<Host>::new();
    for host in manager.catalog.all().flat_map(|served| served.brain.hosts()) {
        if !hosts.iter().any(|known| (known.label(), known.model()) == (host.label(), host.model())) {
            hosts.push(host);
        }
    }
    hosts
}

/// The hosts of the served brains.
#[utoipa::path(get, path = "/swarm/hosts", responses(
    (status = 200, description = "One for each model on each host", body = Hosts),
    (status = "4XX", description = "Refused", body = Error),
))]
pub(super) async fn list_hosts(State(manager): Shared) -> Json<Hosts> {
    let readings = manager.catalog.readings();
    let state = |host: Host| {
        let reading = readings.iter().find(|reading| reading.host == host.label() && reading.model == host.model());
        let last_fault = reading.and_then(|reading| reading.last_fault.clone());
        HostState {
            host: host.label().into(),
            model: host.model().into(),
            address: host.address().into(),
            up: reading.and_then(|reading| reading.is_up),
            slots: host.slots(),
            busy: reading.map_or(0, |reading| reading.busy),
            queued: reading.map_or(0, |reading| reading.queued),
            seconds_a_call: reading.and_then(|reading| reading.seconds_a_call),
            tokens_a_second: reading.and_then(|reading| reading.tokens_a_second).filter(|rate| rate.is_finite()),
            last_fault: last_fault.map(|(fault, age)| LastFault {
                message: fault.reason,
                hint: fault.hint,
                seconds_ago: age.as_secs_f64(),
            }),
        }
    };
    Json(Hosts { hosts: hosts_of(&manager).into_iter().map(state).collect() })
}

/// Makes one short call to a host.
#[utoipa::path(post, path = "/swarm/hosts/check", request_body = HostName, responses(
    (status = 200, description = "How it went", body = Checked),
    (status = "default", description = "404 if no served brain has that host", body = Error),
))]
pub(super) async fn check_host(State(manager): Shared, Body(wanted): Body<HostName>) -> Answer<Checked> {
    let host = hosts_of(&manager).into_iter().find(|host| host.label() == wanted.host && host.model() == wanted.model);
    let host =
        host.ok_or_else(|| Fault::not_found("no served brain has that host", "take one from the list of hosts"))?;
    Ok(Json(match tokio::time::timeout(TIME_FOR_A_CHECK, host.probe()).await {
        Ok(Ok(time)) => Checked { seconds: Some(time.as_secs_f64()), error: None },
        Ok(Err(problem)) => Checked { seconds: None, error: Some(problem.to_string()) },
        Err(_) => Checked { seconds: None, error: Some("it did not answer within two minutes".into()) },
    }))
}
