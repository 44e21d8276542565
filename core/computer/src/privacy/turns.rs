//! Whose turn it is in the workspace. Any number of calls and tenants share a turn if they are of one place.
//!
//! A call keeps its turn to its end, and tenants make way for it at once. Tenants of different places alternate.

use std::sync::Arc;

use baton_ports::label::Audience;
use baton_ports::outflow::Limits;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Place {
    /// Whose its files are, if they are private.
    audience: Option<Audience>,
    /// A private desktop reports its files late, so those of its own conversation must not be taken for them.
    desktop: Option<String>,
    /// Whose private files it may see besides.
    readable: Vec<Audience>,
}

impl Place {
    pub fn of(limits: &Limits, desktop: Option<&str>) -> Self {
        let audience = limits.writes_for.clone();
        let desktop = desktop.filter(|_| audience.is_some()).map(str::to_owned);
        Self { audience, desktop, readable: limits.readable.clone() }
    }

    pub fn is_private(&self) -> bool {
        self.audience.is_some()
    }

    /// Whose private files it may see.
    pub fn audiences(&self) -> impl Iterator<Item = &Audience> {
        self.audience.iter().chain(&self.readable)
    }

    fn shares_with(&self, other: &Self) -> bool {
        (&self.audience, &self.desktop) == (&other.audience, &other.desktop)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Turns(watch::Sender<Queue>);

#[derive(Default)]
struct Queue {
    entries: Vec<Entry>,
    last_id: u64,
}

struct Entry {
    id: u64,
    place: Place,
    is_call: bool,
    is_granted: bool,
    /// What others have written while it waited, and it must not see.
    foreign: Vec<String>,
}

/// A place in the queue, until it is dropped.
pub(crate) struct Turn {
    pub turns: Turns,
    id: u64,
    pub place: Place,
}

impl Turns {
    pub async fn for_call(&self, place: Place) -> Arc<Turn> {
        let turn = self.join(place, true);
        turn.granted().await;
        turn
    }

    fn join(&self, place: Place, is_call: bool) -> Arc<Turn> {
        let mut id = 0;
        self.change(|queue| {
            queue.last_id += 1;
            id = queue.last_id;
            queue.entries.push(Entry {
                id,
                place: place.clone(),
                is_call,
                is_granted: false,
                foreign: Vec::new(),
            });
        });
        Arc::new(Turn { turns: self.clone(), id, place })
    }

    fn change(&self, change: impl FnOnce(&mut Queue)) {
        self.0.send_modify(|queue| {
            change(queue);
            queue.grant();
        });
    }

    fn until<Holds: FnMut(&Queue) -> bool>(&self, holds: Holds) -> impl Future<Output = ()> + use<Holds> {
        let mut queue = self.0.subscribe();
        async move { drop(queue.wait_for(holds).await) }
    }
}

impl Queue {
    fn grant(&mut self) {
        let first = |is: fn(&Entry) -> bool| self.entries.iter().find(|entry| is(entry));
        let next = first(|it| it.is_granted).or(first(|it| it.is_call)).or(self.entries.first());
        let Some(Entry { place, is_granted: has_begun, .. }) = next else { return };
        let is_there = |entry: &Entry| entry.place.shares_with(place);
        // A tenant that has just made way must not come back before the others have had their turn.
        let is_open = !has_begun
            || self.entries.iter().all(is_there)
            || self.entries.iter().any(|entry| entry.is_call && is_there(entry));
        let place = place.clone();
        for entry in self.entries.iter_mut().filter(|entry| is_open && entry.place.shares_with(&place)) {
            entry.is_granted = true;
        }
    }

    fn is_granted(&self, id: u64) -> bool {
        self.entries.iter().any(|entry| entry.id == id && entry.is_granted)
    }

    /// Whether the tenants of `place` are all that keeps a call waiting, or with `by_tenants` anyone.
    fn is_wanted(&self, place: &Place, by_tenants: bool) -> bool {
        let waits = |entry: &Entry| !entry.place.shares_with(place) && (entry.is_call || by_tenants);
        self.entries.iter().any(waits) && !self.entries.iter().any(|entry| entry.is_call && entry.is_granted)
    }
}

impl Turn {
    /// For a tenant that this call starts.
    pub(super) fn for_tenant(&self) -> Arc<Self> {
        self.turns.join(self.place.clone(), false)
    }

    pub(super) fn is_granted(&self) -> bool {
        self.turns.0.borrow().is_granted(self.id)
    }

    pub(super) fn granted(&self) -> impl Future<Output = ()> + use<> {
        let id = self.id;
        self.turns.until(move |queue| queue.is_granted(id))
    }

    /// Other tenants have to wait until `ends_at`.
    pub(super) fn is_wanted(&self, ends_at: Instant) -> bool {
        self.turns.0.borrow().is_wanted(&self.place, Instant::now() >= ends_at)
    }

    pub(super) fn wanted(&self, ends_at: Instant) -> impl Future<Output = ()> + use<> {
        let [by_a_call, by_anyone] = [false, true].map(|by_tenants| {
            let place = self.place.clone();
            self.turns.until(move |queue| queue.is_wanted(&place, by_tenants))
        });
        async move {
            tokio::select! {
                () = by_a_call => {}
                () = async { sleep_until(ends_at).await; by_anyone.await } => {}
            }
        }
    }

    /// Goes to the back of the queue.
    pub(super) fn make_way(&self) {
        self.turns.change(|Queue { entries, .. }| {
            let own = entries.extract_if(.., |entry| entry.id == self.id).last();
            entries.extend(own.map(|own| Entry { is_granted: false, ..own }));
        });
    }

    /// Tells those who wait what has been written in this turn, if that is private.
    pub fn announce(&self, written: &[String]) {
        let Some(audience) = &self.place.audience else { return };
        self.turns.change(|queue| {
            for entry in queue.entries.iter_mut().filter(|it| it.place.audiences().all(|own| own != audience))
            {
                entry.foreign.extend_from_slice(written);
            }
        });
    }

    /// What has been announced since this was last asked, and its place must not see.
    pub fn take_foreign(&self) -> Vec<String> {
        let mut foreign = Vec::new();
        self.turns.0.send_if_modified(|queue| {
            queue
                .entries
                .iter_mut()
                .filter(|it| it.id == self.id)
                .for_each(|own| foreign.append(&mut own.foreign));
            false
        });
        foreign
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.turns.change(|queue| queue.entries.retain(|entry| entry.id != self.id));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn person(name: &str, readable: &[Audience]) -> Place {
        Place {
            audience: Some(Audience::Person(name.to_owned())),
            desktop: None,
            readable: readable.to_vec(),
        }
    }

    fn granted<const N: usize>(turns: [&Arc<Turn>; N]) -> [bool; N] {
        turns.map(|turn| turn.is_granted())
    }

    #[test]
    fn tenants_of_one_place_share_a_turn_and_places_alternate() {
        let (turns, now) = (Turns::default(), Instant::now());
        let [one, two, ann, bob] =
            [Place::default(), Place::default(), person("ann", &[]), person("bob", &[])]
                .map(|place| turns.join(place, false));
        assert_eq!(granted([&one, &two, &ann, &bob]), [true, true, false, false]);
        assert!(one.is_wanted(now) && !one.is_wanted(now + Duration::from_secs(60)));
        one.make_way();
        assert_eq!(granted([&one, &two, &ann, &bob]), [false, true, false, false]);
        two.make_way();
        assert_eq!(granted([&one, &two, &ann, &bob]), [false, false, true, false]);
        ann.make_way();
        assert_eq!(granted([&one, &two, &ann, &bob]), [false, false, false, true]);
        drop(bob);
        assert_eq!(granted([&one, &two, &ann]), [true, true, false]);
    }

    #[test]
    fn a_call_goes_first_and_keeps_the_tenants_of_its_place_going() {
        let (turns, later) = (Turns::default(), Instant::now() + Duration::from_secs(60));
        let [team, bob, ann] =
            [Place::default(), person("bob", &[]), person("ann", &[])].map(|place| turns.join(place, false));
        let call = turns.join(person("ann", &[]), true);
        assert!(team.is_wanted(later));
        team.make_way();
        assert_eq!(granted([&team, &bob, &ann, &call]), [false, false, true, true]);
        assert!(!ann.is_wanted(Instant::now()));
        drop(call);
        assert!(ann.is_wanted(Instant::now()));
    }

    #[test]
    fn a_private_file_is_foreign_to_those_who_may_not_read_it() {
        let (turns, room) = (Turns::default(), Audience::Channel("slack:G1".to_owned()));
        let writer = turns.join(Place { audience: Some(room.clone()), ..Place::default() }, true);
        let others = [Place::default(), person("bob", &[]), person("ann", &[room])]
            .map(|place| turns.join(place, false));
        writer.announce(&["pay".to_owned()]);
        others[0].announce(&["menu".to_owned()]);
        assert_eq!(others.each_ref().map(|turn| turn.take_foreign().join(" ")), ["pay", "pay", ""]);
        assert!(writer.take_foreign().is_empty() && others[0].take_foreign().is_empty());
    }
}
