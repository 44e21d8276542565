//! Who reads a reply. Nothing enters a run's prompt unless all of them may read it, so a reply to the place
//! of the question never needs approval.

use std::time::Duration;

use baton_config::{Fleet, Role};
use baton_protocol::{Address, Author};
use baton_store::{Audience, Channel, Reader, Readership, Requester, Result, Venue, Wait, channel_name};

use crate::api_chat::PLATFORM;
use crate::runtime::{DOWN_AFTER, Step, StepExit};
use crate::{outbox, people};

/// How long a run waits to hear who reads its channel.
const READERS_WAIT: Duration = Duration::from_secs(30);
/// While a platform does not answer, what it last said counts for this long.
const STALE_AFTER: Duration = Duration::from_secs(10 * 60);

/// For `asker` at `address`, by what its platform last said.
pub async fn at(reader: &mut Reader, fleet: &Fleet, address: &Address, asker: &Requester) -> Result<Venue> {
    let venue = if address.is_direct() {
        in_direct(reader, fleet, address, asker).await?
    } else if address.platform == PLATFORM {
        let has_own = is_own_console(fleet, address, asker)
            && reader.is_marked_for_good(&private_mark(address)).await?;
        if has_own { of_member(reader, &asker.person).await? } else { Venue::team() }
    } else {
        let known = reader.channel_at(address).await?.map(|channel| channel.readership);
        in_channel(reader, fleet, address, known).await?
    };
    Ok(if people::role_now(fleet, asker) == Role::Guest {
        Venue::open_to_guests(venue.audience)
    } else {
        venue
    })
}

/// Whether only `asker` reads at `address`, although it is one of the admins' chats. It is the members' venue
/// until it is shown something of theirs, and [`make_private`] is called.
pub fn is_own_console(fleet: &Fleet, address: &Address, asker: &Requester) -> bool {
    address.platform == PLATFORM && !address.is_direct() && fleet.sole_admin() == Some(&asker.person)
}

/// The run is about to be shown something private. In its person's own console, the thread is theirs from now on.
pub async fn make_private(step: &mut Step<'_>) -> Result<()> {
    let (address, asker) = (&step.thread.address, &step.trigger.requester);
    if is_own_console(&step.snapshot.fleet, address, asker) && !step.venue().audience.is_private() {
        step.tx.mark(&private_mark(address), Duration::MAX).await?;
        step.run.progress.venue = Some(of_member(step.tx, &asker.person).await?);
    }
    Ok(())
}

fn private_mark(address: &Address) -> String {
    format!("private/{}/{}", address.channel, address.thread.as_deref().unwrap_or_default())
}

/// For what a member alone reads. A private channel's facts follow its members here.
pub async fn of_member(reader: &mut Reader, person: &str) -> Result<Venue> {
    let audience = Audience::Person(person.to_owned());
    let readable =
        [Venue::team().readable, vec![audience.clone()], reader.channels_of(person).await?].concat();
    Ok(Venue { audience, readable })
}

async fn in_direct(
    reader: &mut Reader,
    fleet: &Fleet,
    address: &Address,
    asker: &Requester,
) -> Result<Venue> {
    // A routine from the files is the fleet's own work, even if it reports to someone's DM.
    if address.platform == PLATFORM && *asker == people::admin() {
        return Ok(Venue::team());
    }
    let Some(recipient) = outbox::awaited_direct(address).filter(|_| *asker == people::admin()) else {
        return of_member(reader, &asker.person).await;
    };
    let is_guest =
        people::identify(fleet, &address.platform, &Author::person(recipient, "")).role == Role::Guest;
    Ok(if is_guest { Venue::open_to_guests(Audience::Members) } else { Venue::team() })
}

async fn in_channel(
    reader: &mut Reader,
    fleet: &Fleet,
    address: &Address,
    known: Option<Readership>,
) -> Result<Venue> {
    let own = Audience::Channel(channel_name(address));
    if known == Some(Readership::Team) || is_marked(fleet, address) {
        return Ok(Venue::team());
    } else if known == Some(Readership::Members) {
        return Ok(Venue { readable: [Venue::team().readable, vec![own.clone()]].concat(), audience: own });
    }
    let mut connections = reader.connections().await?;
    connections.retain(|connection| connection.id.platform == address.platform);
    if connections.into_iter().filter_map(|connection| connection.capabilities).any(|it| it.is_public) {
        return Ok(Venue::open_to_guests(Audience::Anyone));
    }
    Ok(Venue { readable: vec![Audience::Anyone, own.clone()], audience: own })
}

fn is_marked(fleet: &Fleet, address: &Address) -> bool {
    let on_platform = fleet.team_channels.iter().filter(|marked| marked.platform == address.platform);
    on_platform.map(|marked| &marked.id).any(|id| *id == address.channel || *id == address.workspace)
}

/// Fixes a run's venue before its first step, having asked the platform afresh.
pub(crate) async fn settle(step: &mut Step<'_>) -> Result<(), StepExit> {
    let (fleet, address) = (step.snapshot.fleet.clone(), step.thread.address.clone());
    if !address.is_direct() && address.platform != PLATFORM && step.role() > Role::Guest {
        refresh(step, is_marked(&fleet, &address)).await?;
    }
    step.run.progress.venue = Some(at(step.tx, &fleet, &address, &step.trigger.requester).await?);
    step.run.progress.readers_by = None;
    Ok(())
}

async fn refresh(step: &mut Step<'_>, is_marked: bool) -> Result<(), StepExit> {
    let (channel, now) = (step.tx.open_channel(&step.thread.address).await?, step.tx.now());
    if !is_marked && channel.checked < step.run.id {
        await_readers(step, &channel).await?;
    }
    let readership = match channel.readership {
        _ if is_marked => Readership::Marked,
        Readership::Marked => Readership::Mixed,
        _ if now.since(channel.checked_at) > STALE_AFTER => Readership::Mixed,
        fresh => fresh,
    };
    if readership != channel.readership {
        step.tx.save_channel(&Channel { readership, ..channel }, None).await?;
    }
    Ok(())
}

/// Returns only if there is no answer to wait for.
async fn await_readers(step: &mut Step<'_>, channel: &Channel) -> Result<(), StepExit> {
    // The account that heard the question is known to be in the channel.
    let Some(id) = step.trigger.connection.clone() else { return Ok(()) };
    let can_tell = step.tx.connection(&id).await?.is_some_and(|known| {
        known.failures < DOWN_AFTER && known.capabilities.is_some_and(|platform| platform.tells_readers)
    });
    let now = step.tx.now();
    let deadline = *step.run.progress.readers_by.get_or_insert(now + READERS_WAIT);
    if !can_tell || now >= deadline {
        return Ok(());
    }
    step.tx.want_readers(channel.id, &id, step.run.id).await?;
    Err(StepExit::Wait(Wait::Platform, deadline))
}
