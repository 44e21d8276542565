//! `triage`, the examples that it learns from, and `encoder`.

use std::time::Duration;

use super::model::provider_url;
use super::{BotFile, FleetFile, Models};
use crate::catalog::{EMBEDDED, ENCODER, ENGLISH_ENCODER};
use crate::problem::{Place, Report};
use crate::yaml::{Field, List, Prose, choice, section};
use crate::{EncoderConfig, Environment, Mode, TriageBackend, TriageConfig};

choice!(Mode { "off" => Off, "shadow" => Shadow, "on" => On });

section! {
    pub(crate) struct TriageSection {
        /// `embedded`, `embedded/` and a repository or folder, or a model's name. Default: embedded.
        model: String,
        /// After this, the default route applies. Default: 5s.
        timeout: Duration,
        /// Is this worth a wake? Default: shadow.
        pub wake: Mode,
        /// Which bot in the room should take it? Default: shadow.
        route: Mode,
        /// Is it a new topic? Default: shadow.
        topic: Mode,
    }
}

pub(crate) fn triage(
    field: &Field<TriageSection>,
    models: &mut Models<'_>,
    environment: &Environment,
    report: &mut Report,
) -> Option<TriageConfig> {
    let section = field.get()?;
    let model = section.model.or("embedded".to_owned());
    let backend = match embedded(&model, &section.model.place, environment, report) {
        Some(encoder) => TriageBackend::Embedded(encoder),
        None => TriageBackend::Model(models.refer(&section.model, report)?),
    };
    Some(TriageConfig {
        backend,
        timeout: section.timeout.or(Duration::from_secs(5)),
        wake: section.wake.or(Mode::Shadow),
        route: section.route.or(Mode::Shadow),
        topic: section.topic.or(Mode::Shadow),
    })
}

pub(crate) fn encoder(
    field: &Field<String>,
    triage: Option<&TriageConfig>,
    environment: &Environment,
    report: &mut Report,
) -> Option<EncoderConfig> {
    match (field.get().map(String::as_str), triage.map(|triage| &triage.backend)) {
        (None, Some(TriageBackend::Embedded(of_triage))) => Some(of_triage.clone()),
        (None | Some("off"), _) => None,
        (Some(written), _) => embedded(written, &field.place, environment, report).or_else(|| {
            report.refuse(
                &field.place,
                "names no encoder",
                "write embedded, embedded/OWNER/REPOSITORY or off",
            );
            None
        }),
    }
}

fn embedded(
    written: &str,
    place: &Place,
    environment: &Environment,
    report: &mut Report,
) -> Option<EncoderConfig> {
    let (name, for_english) = match written {
        "embedded" => (ENCODER, Some(ENGLISH_ENCODER.to_owned())),
        _ => (written.strip_prefix("embedded/").filter(|name| !name.is_empty())?, None),
    };
    let hub = report.take(provider_url(&EMBEDDED, environment, place))?;
    Some(EncoderConfig { name: name.to_owned(), for_english, hub })
}

pub(super) fn examples(field: &Field<List<Prose>>, report: &mut Report) -> Vec<String> {
    for (_, place) in field.items().filter(|(text, _)| text.0.is_empty()) {
        report.refuse(place, "is empty", "write the example, or remove it");
    }
    field.items().map(|(text, _)| text.0.clone()).collect()
}

/// Refuses examples that no triage would read. A bot's own also guide a small model.
pub(crate) fn refuse_idle_examples(fleet: &FleetFile, bots: &[Field<BotFile>], report: &mut Report) {
    if fleet.triage.written {
        return;
    }
    let bots = || bots.iter().filter_map(Field::get);
    let lists = fleet.rooms.entries().map(|(_, room, _)| &room.ignore);
    let lists = lists.filter(|list| list.items().next().is_some()).map(|list| &list.place);
    let routines = bots().flat_map(|bot| bot.routines.items()).map(|(routine, _)| &routine.triage);
    for place in lists.chain(routines.filter(|triage| triage.written).map(|triage| &triage.place)) {
        let hint = "add `triage: { model: embedded }` to fleet.yaml, or remove this";
        report.refuse(place, "has no effect without `triage` in fleet.yaml", hint);
    }
}
