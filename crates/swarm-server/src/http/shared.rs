//! What all the routes share.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;

use crate::manager::RunManager;

/// Well within the minute after which proxies drop a silent connection.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(super) type Router = axum::Router<Arc<RunManager>>;

pub(super) type Shared = State<Arc<RunManager>>;
