//! What a run's label makes of a call that would send something out of the fleet.
//!
//! Until a run has read outside text it may reach any public site. After that it may be working for a stranger,
//! so it sends nothing of its own making anywhere unless the operator or a person has allowed that site.

use baton_config::Role;
use baton_kernel::gate::addresses;
use baton_kernel::runtime::{ProposedCall, Step};
use baton_ports::outflow::{ANY_SITE, Limits, Outflow, Preview, site, web_address};
use baton_ports::text;
use baton_store::{Audience, Result, Subject, Voucher};

use super::approval;
use super::ruling::{CallPolicy, Ground};

/// The links that all the runs of one request may follow. Each choice of a link tells its site a little.
const MAX_HOPS: usize = 6;
const KEY_CHARS: usize = 500;

/// What stands between one call and the sites that it would reach.
pub(super) struct Guard {
    /// The outside text that may have misled the run. `None` if the call is free to go anywhere.
    pub threat: Option<String>,
    pub is_allowed_by_rule: bool,
    /// What people have allowed this bot's tool, for this request or for good.
    pub allowed: Vec<Subject>,
}

impl Guard {
    pub async fn of(step: &mut Step<'_>, policy: &CallPolicy, proposed: ProposedCall<'_>) -> Result<Self> {
        let (intent, mut label) = (proposed.intent, step.label().await?);
        if let (Outflow::Command(_), Some(computer), None) =
            (&intent.outflow, &intent.computer, &label.outside)
            && step.tx.is_marked(&exposed_mark(computer)).await?
        {
            label.outside = Some("outside text in earlier work on this computer".to_owned());
        }
        let is_allowed_by_rule = policy.allows(intent);
        Ok(Self {
            threat: label.threat().filter(|_| !is_allowed_by_rule).map(str::to_owned),
            is_allowed_by_rule,
            allowed: step.tx.allowed(&step.run.bot, &intent.tool, step.trigger.id).await?,
        })
    }

    /// The grounds for asking a person, or the refusal that the model gets.
    pub async fn grounds(
        &self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        preview: Option<&Preview>,
    ) -> Result<Result<Vec<Ground>, String>> {
        let mut grounds = Vec::from_iter(overheard(step).filter(|_| proposed.intent.reads_private));
        let reach =
            |site: &str, deed: &str| Ground::about(Subject::Site(site.to_owned()), format!("{deed} {site}"));
        let missed = step.run.progress.gate.refused.get(&command_key(proposed)).cloned().unwrap_or_default();
        match (&proposed.intent.outflow, &self.threat) {
            (Outflow::Command(named), threat) => {
                let named = named.iter().filter(|_| threat.is_some());
                for site in named.chain(&missed).filter(|site| !self.covers(step, site)) {
                    let ground = match site.as_str() {
                        ANY_SITE => Ground::about(Subject::Site(site.clone()), UNCONFINED.to_owned()),
                        site => reach(site, "the command could send what it holds to"),
                    };
                    grounds.extend(Some(ground).filter(|ground| !grounds.contains(ground)));
                }
            }
            (_, None) | (Outflow::None | Outflow::Search, _) => {}
            (Outflow::Addresses(asked), Some(source)) => {
                match self.opening(step, proposed, asked, source).await? {
                    Ok(more) => grounds.extend(more),
                    refusal => return Ok(refusal),
                }
            }
            (Outflow::Site(site), _) if self.covers(step, site) => {}
            (Outflow::Site(site), _) => grounds.push(reach(site, "it would send what it has written to")),
            (Outflow::Page, _) => match preview {
                None => grounds.push(Ground::once("the page could not be looked at first".to_owned())),
                Some(Preview { site, .. }) if self.covers(step, site) => {}
                Some(Preview { site, is_signed_in: true, .. }) => {
                    grounds.push(reach(site, "the browser may be signed in at"));
                }
                Some(Preview { site, types: true, .. }) => {
                    grounds.push(reach(site, "it would type into a page of"))
                }
                Some(_) if hop(step, proposed, 1).await? => {}
                Some(Preview { site, .. }) => grounds.push(reach(site, "it has used up its free clicks, at")),
            },
        }
        Ok(Ok(grounds))
    }

    async fn opening(
        &self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        asked: &[String],
        source: &str,
    ) -> Result<Result<Vec<Ground>, String>> {
        let (mut linked, mut made_up) = (Vec::new(), Vec::new());
        for address in asked {
            // What is no web address is opened by no tool.
            let Ok(url) = web_address(address) else { continue };
            let is_allowed = self.allowed.contains(&Subject::Site(site(&url)));
            if !is_allowed && !addresses::is_trusted(&step.snapshot.fleet, address) {
                match addresses::voucher(step.tx, step.thread.id, address).await? {
                    Voucher::Given | Voucher::Found => {}
                    Voucher::Linked => linked.push((address, site(&url))),
                    Voucher::Nobody => made_up.push((address, site(&url))),
                }
            }
        }
        let (stopped, why) = if !made_up.is_empty() {
            (made_up, "no person, search result or link gave the address".to_owned())
        } else if linked.is_empty() || hop(step, proposed, linked.len()).await? {
            return Ok(Ok(Vec::new()));
        } else {
            (linked, format!("one request may follow only {MAX_HOPS} links unasked, and this is another"))
        };
        let (may_ask, refused) = (step.role() > Role::Guest, &mut step.run.progress.gate.refused);
        let new: Vec<String> = stopped.iter().map(|(address, _)| text::line(address, KEY_CHARS)).collect();
        if may_ask && new.iter().all(|address| refused.contains_key(address)) {
            let ground = |(_, site): (_, String)| {
                Ground::about(
                    Subject::Site(site.clone()),
                    format!("it would open a page of {site}, and {why}"),
                )
            };
            return Ok(Ok(stopped.into_iter().map(ground).collect()));
        }
        let ask =
            if may_ask { " If it must be this one, repeat the call, and a person is asked." } else { "" };
        let refusal = format!(
            "Not opened: {}. You have read {}, and {why}. Search for the page, or open an address exactly as you \
             were given it.{ask}",
            new.join(", "),
            text::line(source, 120)
        );
        refused.extend(new.into_iter().map(|address| (address, Vec::new())));
        Ok(Err(refusal))
    }

    fn covers(&self, step: &Step<'_>, site: &str) -> bool {
        self.allowed.contains(&Subject::Site(site.to_owned()))
            || addresses::is_trusted(&step.snapshot.fleet, &format!("https://{site}/"))
    }

    /// Holds a call that has been cleared to what it was cleared for.
    pub async fn limit(
        mut self,
        step: &mut Step<'_>,
        proposed: ProposedCall<'_>,
        limits: &mut Limits,
    ) -> Result<()> {
        self.allowed.extend(approval::approved(step, &proposed.call.id).await?);
        let is_unconfined = self.allowed.contains(&Subject::Site(ANY_SITE.to_owned()));
        limits.may_go_unconfined = is_unconfined || self.is_allowed_by_rule;
        let preview = step.run.progress.gate.previews.get(&proposed.call.id).cloned().flatten();
        limits.page_site = preview.map(|preview| preview.site);
        match (&proposed.intent.outflow, &self.threat) {
            (Outflow::Command(_), Some(_)) if !is_unconfined => {
                let allowed = self.allowed.into_iter().filter_map(|subject| match subject {
                    Subject::Site(site) => Some(site),
                    _ => None,
                });
                let trusted = step.snapshot.fleet.web.trusted.iter().map(ToString::to_string);
                limits.sites = Some(trusted.chain(allowed).collect());
            }
            (Outflow::Addresses(asked), Some(_)) => {
                for address in asked {
                    if addresses::voucher(step.tx, step.thread.id, address).await? == Voucher::Nobody {
                        limits.made_up.push(address.clone());
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

const UNCONFINED: &str = "this computer cannot keep a command from any site or file";

/// Whether the gate has anything to say of such a call.
pub(super) fn concerns(proposed: ProposedCall<'_>) -> bool {
    proposed.intent.reads_private || !matches!(proposed.intent.outflow, Outflow::None | Outflow::Search)
}

/// No rule lifts this one, since a rule does not know who will read the reply.
fn overheard(step: &Step<'_>) -> Option<Ground> {
    let venue = Some(step.venue()).filter(|venue| !venue.is_for_members())?;
    let place = match venue.audience {
        Audience::Channel(channel) => channel,
        _ => step.thread.address.platform.to_string(),
    };
    let reason = format!("its result may be for members only, and {place} is not known to be free of guests");
    Some(Ground::about(Subject::Channel(place), reason))
}

/// A call is put to the gate again whenever its run wakes, and counts once.
async fn hop(step: &mut Step<'_>, proposed: ProposedCall<'_>, hops: usize) -> Result<bool> {
    if step.run.progress.gate.hopped.contains(&proposed.call.id) {
        return Ok(true);
    }
    let is_free = step.tx.take_hops(step.trigger.id, hops, MAX_HOPS).await?;
    step.run.progress.gate.hopped.extend(is_free.then(|| proposed.call.id.clone()));
    Ok(is_free)
}

/// Notes the sites that a command was kept from, so that a person is asked if it is run again.
pub(super) fn note_unreached(step: &mut Step<'_>, proposed: ProposedCall<'_>, sites: &[String]) -> String {
    step.run.progress.gate.refused.entry(command_key(proposed)).or_default().extend_from_slice(sites);
    let why = if sites == [ANY_SITE] {
        format!("It was not run: {UNCONFINED}.")
    } else {
        format!("It was kept from {}, since outside text may have misled you.", sites.join(", "))
    };
    format!("{why} If that is needed, run exactly the same command again, and a person is asked.")
}

fn command_key(proposed: ProposedCall<'_>) -> String {
    text::line(proposed.arguments["command"].as_str().unwrap_or_default(), KEY_CHARS)
}

/// Set once a run that had read outside text has changed a computer. It may have left a script or a
/// setting there that a later command acts on.
pub(super) fn exposed_mark(computer: &str) -> String {
    format!("exposed/{computer}")
}
