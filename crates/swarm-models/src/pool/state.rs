//! What the pool is made of, and how brains join and leave it.
//!
//! Each load of a brain adds *members*, which go when it is dropped. What is true of the world outlasts them and is
//! shared: a machine's slots, an account's pause, and the rate and health of one model on one host.

use std::sync::Arc;
use std::time::Duration;

use slab::Slab;
use tokio::time::Instant;

use super::health::Health;
use super::line::WaitQueue;
use super::{HostFault, Replica};

/// `Slot` is what a waiting call is given when its turn comes.
pub(super) struct State<Slot> {
    pub machines: Vec<Machine>,
    pub accounts: Vec<Account>,
    pub hosts: Vec<Host>,
    pub members: Slab<Member>,
    pub lines: Slab<WaitQueue<Slot>>,
    /// Counts arrivals and turns.
    tickets: u64,
    /// When the earliest timer that is running will look for work again.
    pub alarm: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Machine {
    key: String,
    /// The most that any of its members asks for.
    pub slots: usize,
    pub busy: usize,
    /// The host whose model was last called here.
    pub loaded: Option<usize>,
    /// How much of that model's turn has been used while another model's calls waited.
    pub turn: usize,
}

#[derive(Default)]
pub(super) struct Account {
    key: String,
    pub paused_until: Option<Instant>,
}

/// One model at one address, under one key.
#[derive(Default)]
pub(super) struct Host {
    key: String,
    /// In lower case.
    pub model_name: String,
    pub health: Health,
    pub busy: usize,
    /// The longest that any of its members asks for.
    pub spacing: Duration,
    pub last_start: Option<Instant>,
}

pub(super) struct Member {
    pub replica: Arc<Replica>,
    pub machine: usize,
    pub account: usize,
    pub host: usize,
    /// The handles and lines that need it.
    users: usize,
}

/// The index of the first item that fits, which is added if there is none.
fn find_or_add<T>(items: &mut Vec<T>, fits: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> usize {
    items.iter().position(fits).unwrap_or_else(|| {
        items.push(new());
        items.len() - 1
    })
}

impl<Slot> Default for State<Slot> {
    fn default() -> Self {
        Self {
            machines: Vec::new(),
            accounts: Vec::new(),
            hosts: Vec::new(),
            members: Slab::new(),
            lines: Slab::new(),
            tickets: 0,
            alarm: None,
        }
    }
}

impl<Slot> State<Slot> {
    pub fn next_ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }

    pub fn add_member(&mut self, replica: Replica) -> usize {
        let machine = find_or_add(
            &mut self.machines,
            |machine| machine.key == replica.machine,
            || Machine { key: replica.machine.clone(), ..Machine::default() },
        );
        let account = find_or_add(
            &mut self.accounts,
            |account| account.key == replica.account,
            || Account { key: replica.account.clone(), ..Account::default() },
        );
        let host = find_or_add(
            &mut self.hosts,
            |host| host.key == replica.identity,
            || Host { key: replica.identity.clone(), model_name: replica.name.to_lowercase(), ..Host::default() },
        );
        let member = self.members.insert(Member { replica: Arc::new(replica), machine, account, host, users: 1 });
        self.settle_caps(machine, host);
        member
    }

    pub fn release_member(&mut self, id: usize) {
        self.members[id].users -= 1;
        if self.members[id].users == 0 {
            let member = self.members.remove(id);
            self.settle_caps(member.machine, member.host);
        }
    }

    fn settle_caps(&mut self, machine: usize, host: usize) {
        let members = || self.members.iter().map(|(_, member)| member);
        let slots = members().filter(|member| member.machine == machine).map(|member| member.replica.slots.max(1));
        self.machines[machine].slots = slots.max().unwrap_or(0);
        let spacings = members().filter(|member| member.host == host).map(|member| member.replica.spacing);
        self.hosts[host].spacing = spacings.max().unwrap_or_default();
    }

    pub fn add_line(&mut self, members: Vec<usize>) -> usize {
        let known = self.lines.iter().find(|(_, line)| line.members == members).map(|(id, _)| id);
        let id = known.unwrap_or_else(|| {
            members.iter().for_each(|&member| self.members[member].users += 1);
            self.lines.insert(WaitQueue::new(members))
        });
        self.lines[id].users += 1;
        id
    }

    pub fn release_line(&mut self, id: usize) {
        self.lines[id].users -= 1;
        if self.lines[id].users == 0 {
            self.lines.remove(id).members.into_iter().for_each(|member| self.release_member(member));
        }
    }

    pub fn members_of(&self, line: usize) -> impl Iterator<Item = &Member> {
        self.lines[line].members.iter().map(|&id| &self.members[id])
    }

    pub fn health(&self, member: &Member) -> &Health {
        &self.hosts[member.host].health
    }

    pub fn faults(&self, line: usize) -> Vec<HostFault> {
        let fault = |member: &Member| {
            let trouble = self.health(member).trouble.as_ref()?;
            Some(HostFault { host: member.replica.host.clone(), fault: trouble.fault.clone() })
        };
        self.members_of(line).filter_map(fault).collect()
    }
}
