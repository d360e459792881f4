//! Which replica takes which call, and what happens when one fails.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use swarm_models::*;
use tokio::time::{Instant, sleep};

const SECOND: Duration = Duration::from_secs(1);

/// When each request came, in seconds from the start, and to which host.
#[derive(Clone)]
struct Log(Instant, Arc<Mutex<Vec<(f64, &'static str)>>>);

struct Host<F> {
    name: &'static str,
    log: Log,
    time: Duration,
    /// Given the seconds from the start.
    fault: F,
}

impl<F: Fn(f64) -> Option<Fault> + Send + Sync> Model for Host<F> {
    fn call<'a>(&'a self, _: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async move {
            self.log.1.lock().push((self.log.now(), self.name));
            (self.fault)(self.log.now()).map_or(Ok(()), Err)?;
            sleep(self.time).await;
            Ok(Reply::new(self.name))
        })
    }
}

impl Log {
    fn new() -> Self {
        Self(Instant::now(), Arc::default())
    }

    fn now(&self) -> f64 {
        self.0.elapsed().as_secs_f64()
    }

    fn faulty(
        &self,
        name: &'static str,
        slots: usize,
        time: Duration,
        fault: impl Fn(f64) -> Option<Fault> + Send + Sync + 'static,
    ) -> Replica {
        Replica { slots, ..Replica::new(name, name, Arc::new(Host { name, log: self.clone(), time, fault })) }
    }

    fn host(&self, name: &'static str, slots: usize, time: Duration) -> Replica {
        self.faulty(name, slots, time, |_| None)
    }

    fn times(&self, name: &str) -> Vec<f64> {
        self.1.lock().iter().filter(|(_, host)| *host == name).map(|(time, _)| *time).collect()
    }

    async fn call(&self, queue: &Queue, order: u32, ahead: usize) -> Result<String, CallError> {
        self.ranked_call(queue, Rank { order: [order].into(), ahead, ..Rank::default() }).await
    }

    async fn ranked_call(&self, queue: &Queue, rank: Rank) -> Result<String, CallError> {
        let request = &Request::default();
        let time_limit = 1800 * SECOND;
        let patience = 600 * SECOND;
        let call =
            Call { request, rank, caller: &Quiet, time_limit, text_limit: 100, patience, answered_since: Some(self.0) };
        queue.call(call).await.map(|answer| answer.reply.text)
    }

    async fn calls(&self, queue: &Queue, count: u32) -> Vec<String> {
        join_all((0..count).map(async |order| self.call(queue, order, 0).await.expect("an answer"))).await
    }
}

struct Quiet;

impl Caller for Quiet {
    fn may_start(&self) -> bool {
        true
    }

    fn notice(&self, _: Notice<'_>) {}
}

fn queue(replicas: impl IntoIterator<Item = Replica>) -> Queue {
    let pool = Pool::default();
    pool.queue(&replicas.into_iter().map(|replica| pool.add(replica)).collect::<Vec<_>>())
}

fn fault(kind: FaultKind) -> Option<Fault> {
    Some(Fault::new(kind, "no"))
}

#[tokio::test(start_paused = true)]
async fn a_slow_host_helps_without_taking_the_last_call() {
    let log = Log::new();
    log.calls(&queue([log.host("fast", 1, SECOND), log.host("slow", 1, 10 * SECOND)]), 25).await;
    // A plain shared queue takes 30 s, and the fast host alone 25.
    assert!(log.now() < 24.5, "{} s", log.now());
}

#[tokio::test(start_paused = true)]
async fn a_higher_priority_fills_first() {
    let log = Log::new();
    let queue = queue([log.host("cloud", 8, SECOND), Replica { priority: 1, ..log.host("home", 2, SECOND) }]);
    assert_eq!(log.calls(&queue, 2).await, ["home", "home"]);
    assert_eq!(log.calls(&queue, 3).await, ["home", "home", "cloud"]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_cap_spaces_the_requests() {
    let log = Log::new();
    log.calls(&queue([Replica { spacing: 2 * SECOND, ..log.host("a", 8, SECOND) }]), 3).await;
    assert_eq!(log.times("a").iter().map(|time| time.round()).collect::<Vec<_>>(), [0.0, 2.0, 4.0]);
}

#[tokio::test(start_paused = true)]
async fn only_passing_faults_spend_retries() {
    use FaultKind::*;
    for (kind, retries, requests) in
        [(Passing, 4, 5), (Passing, 0, 1), (Unreachable, 2, 3), (Unusable, 4, 1), (Oversize, 4, 1), (Rejected, 4, 1)]
    {
        let log = Log::new();
        let queue = queue([Replica { retries, ..log.faulty("a", 1, SECOND, move |_| fault(kind)) }]);
        assert!(matches!(log.call(&queue, 0, 0).await, Err(CallError::Failed(_))));
        assert_eq!(log.times("a").len(), requests, "{kind:?}");
    }
}

/// Makes 400 calls, none with a retry, while one of two hosts is away for 100 seconds. Gives the host of each answer.
async fn calls_while_a_host_sleeps(log: &Log) -> Vec<String> {
    let asleep = log.faulty("asleep", 2, SECOND, |now| fault(FaultKind::Unreachable).filter(|_| now < 100.0));
    let awake = log.host("awake", 1, SECOND);
    let queue = queue([Replica { retries: 0, ..asleep }, Replica { retries: 0, ..awake }]);
    log.calls(&queue, 400).await
}

#[tokio::test(start_paused = true)]
async fn a_failed_replica_is_tried_only_now_and_then() {
    let log = Log::new();
    calls_while_a_host_sleeps(&log).await;
    assert!(log.times("asleep").iter().filter(|time| **time < 100.0).count() < 20);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_comes_back_gets_calls_again() {
    let log = Log::new();
    let answers = calls_while_a_host_sleeps(&log).await;
    assert!(answers.iter().filter(|host| *host == "asleep").count() > 100);
}

#[tokio::test(start_paused = true)]
async fn with_no_replica_left_the_error_names_each() {
    let log = Log::new();
    let queue = queue(["a", "b"].map(|name| log.faulty(name, 1, SECOND, |_| fault(FaultKind::Unreachable))));
    let Err(CallError::Failed(faults)) = log.call(&queue, 0, 0).await else { panic!("the call must fail") };
    assert_eq!(faults.iter().map(ToString::to_string).collect::<Vec<_>>(), ["host `a`: no", "host `b`: no"]);
}

#[tokio::test(start_paused = true)]
async fn all_calls_share_a_throttled_hosts_wait() {
    let log = Log::new();
    let throttled = |now| {
        let mut fault = fault(FaultKind::Throttled).filter(|_| now < 1.0)?;
        fault.wait = Some(30 * SECOND);
        Some(fault)
    };
    log.calls(&queue([log.faulty("a", 2, SECOND, throttled)]), 10).await;
    assert!(log.times("a").iter().filter(|time| **time < 30.0).count() <= 2, "{:?}", log.times("a"));
}

#[tokio::test(start_paused = true)]
async fn calls_wait_for_a_host_that_has_answered_but_not_for_ever() {
    for (back_at, answered) in [(500.0, true), (700.0, false)] {
        let log = Log::new();
        let queue = queue([log.faulty("a", 1, SECOND, move |now| {
            fault(FaultKind::Unreachable).filter(|_| (0.5..back_at).contains(&now))
        })]);
        log.calls(&queue, 1).await;
        for outcome in join_all((0..5).map(|order| log.call(&queue, order, 0))).await {
            assert!(if answered { outcome.is_ok() } else { matches!(outcome, Err(CallError::HostsAway(_))) });
        }
    }
}

#[tokio::test(start_paused = true)]
async fn one_machine_keeps_to_its_loaded_model_without_starving_the_other() {
    let log = Log::new();
    let pool = Pool::default();
    let [first, second] = ["first", "second"]
        .map(|name| pool.queue(&[pool.add(Replica { machine: "box".into(), ..log.host(name, 2, SECOND) })]));
    let task = async |order| log.call(&first, order, 1).await.is_ok() && log.call(&second, order, 0).await.is_ok();
    assert!(join_all((0..100).map(task)).await.iter().all(|done| *done));
    let swaps = log.1.lock().windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    assert!(swaps <= 10 && log.now() < 111.0, "{swaps} swaps in {} s", log.now());

    let began = log.now();
    let lone = async {
        sleep(SECOND).await;
        log.call(&second, 9999, 0).await.map(|_| log.now() - began).ok().unwrap()
    };
    let (_, waited) = tokio::join!(log.calls(&first, 2000), lone);
    assert!(waited < 500.0, "the other model waited {waited} s of 1,000");
}

#[tokio::test(start_paused = true)]
async fn two_loads_of_one_host_share_its_rate() {
    let log = Log::new();
    let pool = Pool::default();
    let load = |spacing| pool.queue(&[pool.add(Replica { spacing, ..log.host("a", 8, SECOND) })]);
    let queues = [load(2 * SECOND), load(Duration::ZERO)];
    join_all(queues.iter().map(|queue| log.calls(queue, 2))).await;
    assert_eq!(log.times("a").iter().map(|time| time.round()).collect::<Vec<_>>(), [0.0, 2.0, 4.0, 6.0]);
}

#[tokio::test(start_paused = true)]
async fn a_later_load_knows_that_a_host_is_down() {
    let log = Log::new();
    let pool = Pool::default();
    for _ in 0..5 {
        let down = log.faulty("down", 1, SECOND, |_| fault(FaultKind::Unusable));
        let queue = pool.queue(&[pool.add(Replica { priority: 1, ..down }), pool.add(log.host("up", 1, SECOND))]);
        assert_eq!(log.calls(&queue, 1).await, ["up"]);
    }
    assert_eq!(log.times("down").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_load_leaves_nothing_behind() {
    let log = Log::new();
    let pool = Pool::default();
    let old = Replica { spacing: 60 * SECOND, ..log.host("a", 8, SECOND) };
    let old_model = Arc::downgrade(&old.model);
    let old = pool.queue(&[pool.add(old)]);
    log.calls(&old, 1).await;
    let new = pool.queue(&[pool.add(log.host("a", 2, SECOND))]);
    drop(old);
    log.calls(&new, 4).await;
    assert_eq!(log.times("a").iter().map(|time| time.round()).collect::<Vec<_>>(), [0.0, 1.0, 1.0, 2.0, 2.0]);
    assert_eq!((pool.slots(), old_model.strong_count()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn another_runs_model_waits_only_a_short_turn_on_a_busy_machine() {
    let log = Log::new();
    let pool = Pool::default();
    let [batch, chat] = ["batch", "chat"]
        .map(|name| pool.queue(&[pool.add(Replica { machine: "box".into(), ..log.host(name, 2, SECOND) })]));
    let one_call = async {
        sleep(SECOND).await;
        log.ranked_call(&chat, Rank { caller: CallerId::unique(), order: [9999].into(), ahead: 0 }).await.unwrap();
    };
    tokio::join!(log.calls(&batch, 500), one_call);
    assert!(log.times("chat")[0] < 7.0, "{:?}", log.times("chat"));
}

#[tokio::test(start_paused = true)]
async fn under_random_loads_no_cap_is_passed_and_no_run_starves() {
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let log = Log::new();
        let pool = Pool::default();
        let slots = rng.usize(1..5);
        let spacing = Duration::from_millis(rng.u64(..3) * 300);
        let sizes: Vec<u32> = (0..rng.usize(2..7)).map(|_| rng.u32(1..30)).collect();
        let run = async |&size: &u32| {
            let queue = pool.queue(&[pool.add(Replica { spacing, ..log.host("a", slots, SECOND) })]);
            let caller = CallerId::unique();
            let rank = |order: u32| Rank { caller, order: [size, order].into(), ahead: order as usize % 3 };
            join_all((0..size).map(async |order| log.ranked_call(&queue, rank(order)).await.unwrap())).await;
            log.times("a").iter().filter(|start| **start <= log.now() - 0.999).count()
        };
        let ended_by_then = join_all(sizes.iter().map(run)).await;
        let starts = log.times("a");
        assert!(starts.windows(2).all(|pair| pair[1] - pair[0] >= spacing.as_secs_f64() - 1e-6), "seed {seed}");
        assert!(starts.windows(slots + 1).all(|starts| starts[slots] - starts[0] >= 0.999), "seed {seed}");
        for (size, ended) in sizes.iter().zip(ended_by_then) {
            // No other run gets more turns than this one has calls, beyond the slots that were free at the start.
            let fair: u32 = sizes.iter().map(|other| (*other).min(*size)).sum();
            assert!(ended <= fair as usize + 2 * slots, "seed {seed}: a run of {size} ended after {ended} calls");
        }
    }
}
