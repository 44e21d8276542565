use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use baton_fakes::stage::PATIENCE;
use baton_protocol::{Author, Event, Fee, Host, HostError, Money, Post, PostId, StateChange, Time};
use tokio::sync::watch;

/// Baton as one connection sees it, in memory. What it stores outlives any adapter.
pub struct MemoryHost {
    store: watch::Sender<Store>,
    lease: u64,
    guard: Option<Box<Guard>>,
}

type Guard = dyn Fn() -> Result<(), HostError> + Send + Sync;

/// Which commits fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Failing {
    #[default]
    Nothing,
    /// Those with events, which shows up a cursor that moves in a commit of its own.
    Events,
    Everything,
}

#[derive(Default)]
struct Store {
    lease: u64,
    events: Vec<Event>,
    refused: Vec<Event>,
    failed_commits: usize,
    state: BTreeMap<String, Vec<u8>>,
    secret_keys: HashSet<String>,
    failing: Failing,
    budget: Option<Money>,
    fees: HashMap<i64, Money>,
    skipped: Vec<String>,
    readies: usize,
    unwelcoming: bool,
    clock_ahead: Duration,
}

impl MemoryHost {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { store: watch::Sender::default(), lease: 0, guard: None })
    }

    /// The same store as the next process sees it. Every earlier holder loses the lease.
    pub fn successor(&self) -> Arc<Self> {
        self.lose_lease();
        Arc::new(Self { store: self.store.clone(), lease: self.store.borrow().lease, guard: None })
    }

    /// The same store and lease, but each commit first asks `guard`, whose error it fails with.
    pub fn guarded(&self, guard: impl Fn() -> Result<(), HostError> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { store: self.store.clone(), lease: self.lease, guard: Some(Box::new(guard)) })
    }

    pub fn lose_lease(&self) {
        self.store.send_modify(|store| store.lease += 1);
    }

    pub fn fail(&self, failing: Failing) {
        self.store.send_modify(|store| store.failing = failing);
    }

    /// Caps the sum of all fees. There is no cap at first.
    pub fn set_budget(&self, budget: Money) {
        self.store.send_modify(|store| store.budget = Some(budget));
    }

    /// Sets whether invitations are accepted, as they are at first.
    pub fn set_welcoming(&self, welcoming: bool) {
        self.store.send_modify(|store| store.unwelcoming = !welcoming);
    }

    pub fn advance_clock(&self, by: Duration) {
        self.store.send_modify(|store| store.clock_ahead += by);
    }

    /// Every committed event in order, repeats included.
    pub fn events(&self) -> Vec<Event> {
        self.store.borrow().events.clone()
    }

    /// The events of commits that were made to fail.
    pub fn refused(&self) -> Vec<Event> {
        self.store.borrow().refused.clone()
    }

    pub fn failed_commits(&self) -> usize {
        self.store.borrow().failed_commits
    }

    /// The first copy of each committed post, which is the one that Baton would keep.
    pub fn posts(&self) -> Vec<Post> {
        let mut seen = HashSet::new();
        let posts = self.events().into_iter().filter_map(|event| match event {
            Event::Posted(post) => Some(post),
            _ => None,
        });
        posts.filter(|post| seen.insert((post.address.channel.clone(), post.id.clone()))).collect()
    }

    pub fn skipped_kinds(&self) -> Vec<String> {
        self.store.borrow().skipped.clone()
    }

    /// How often [`Host::ready`] was called.
    pub fn readies(&self) -> usize {
        self.store.borrow().readies
    }

    /// Settled fees at their cost, and the others in full.
    pub fn spent(&self) -> Money {
        self.store.borrow().fees.values().copied().sum()
    }

    /// The private state that would be stored unencrypted.
    pub fn plain_state(&self) -> BTreeMap<String, Vec<u8>> {
        let store = self.store.borrow();
        store.state.clone().into_iter().filter(|(key, _)| !store.secret_keys.contains(key)).collect()
    }

    /// Waits until `find` gives something, and panics after [`PATIENCE`].
    pub async fn wait_for<T>(&self, what: &str, find: impl Fn(&Self) -> Option<T>) -> T {
        let mut changes = self.store.subscribe();
        let found = async {
            loop {
                if let Some(found) = find(self) {
                    return found;
                }
                changes.changed().await.unwrap();
            }
        };
        tokio::time::timeout(PATIENCE, found).await.unwrap_or_else(|_| {
            panic!(
                "gave up waiting for {what}; skipped {:?}, heard {:#?}",
                self.skipped_kinds(),
                self.events()
            )
        })
    }

    pub async fn wait_for_event<T>(&self, what: &str, pick: impl Fn(Event) -> Option<T>) -> T {
        self.wait_for(what, |host| host.events().into_iter().find_map(&pick)).await
    }

    pub async fn wait_for_post(&self, id: &PostId) -> Post {
        self.wait_for(&format!("post {id}"), |host| host.posts().into_iter().find(|post| post.id == *id))
            .await
    }

    fn write<T>(&self, change: impl FnOnce(&mut Store) -> Result<T, HostError>) -> Result<T, HostError> {
        let mut result = Err(HostError::LeaseLost);
        self.store.send_modify(|store| {
            if store.lease == self.lease {
                result = change(store);
            }
        });
        result
    }
}

#[async_trait]
impl Host for MemoryHost {
    async fn commit(&self, events: Vec<Event>, changes: Vec<StateChange>) -> Result<(), HostError> {
        self.guard.as_ref().map_or(Ok(()), |guard| guard())?;
        self.write(|store| {
            if store.failing == Failing::Everything || store.failing == Failing::Events && !events.is_empty()
            {
                store.refused.extend(events);
                store.failed_commits += 1;
                return Err(HostError::Store("the disk is full".into()));
            }
            store.events.extend(events);
            for change in changes {
                match change {
                    StateChange::Put { key, value } => {
                        store.secret_keys.remove(&key);
                        store.state.insert(key, value)
                    }
                    StateChange::PutSecret { key, value } => {
                        store.secret_keys.insert(key.clone());
                        store.state.insert(key, value)
                    }
                    StateChange::Delete { key } => store.state.remove(&key),
                    _ => panic!("this host does not know every kind of state change"),
                };
            }
            Ok(())
        })
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, HostError> {
        Ok(self.store.borrow().state.get(key).cloned())
    }

    async fn scan(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, HostError> {
        let store = self.store.borrow();
        let matching = store.state.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix));
        Ok(matching.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    async fn reserve_fee(&self, most: Money) -> Result<Option<Fee>, HostError> {
        self.write(|store| {
            let spent: Money = store.fees.values().copied().sum();
            if store.budget.is_some_and(|budget| spent + most > budget) {
                return Ok(None);
            }
            let id = store.fees.len() as i64;
            store.fees.insert(id, most);
            Ok(Some(Fee::new(id)))
        })
    }

    async fn settle_fee(&self, fee: Fee, cost: Money) -> Result<(), HostError> {
        self.write(|store| {
            store.fees.insert(fee.id(), cost);
            Ok(())
        })
    }

    fn welcomes(&self, _inviter: &Author) -> bool {
        !self.store.borrow().unwelcoming
    }

    fn ready(&self) {
        self.store.send_modify(|store| store.readies += usize::from(store.lease == self.lease));
    }

    fn skipped(&self, kind: &str) {
        self.store.send_modify(|store| store.skipped.push(kind.to_owned()));
    }

    fn now(&self) -> Time {
        let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        Time::default() + elapsed + self.store.borrow().clock_ahead
    }

    fn commands(&self) -> Vec<(String, String)> {
        vec![("tasks".to_owned(), "this thread's tasks".to_owned()), ("deny".to_owned(), String::new())]
    }

    /// It is kept among the posts, and answered with its own text.
    async fn command(&self, post: Post) -> Result<String, HostError> {
        let answer = format!("Done: {}", post.text);
        self.commit(vec![Event::Posted(post)], Vec::new()).await.map(|()| answer)
    }

    async fn keep_login(&self, changes: Vec<StateChange>) -> Result<bool, HostError> {
        let is_first = self.store.borrow().state.is_empty();
        if is_first { self.commit(Vec::new(), changes).await.map(|()| true) } else { Ok(false) }
    }
}
