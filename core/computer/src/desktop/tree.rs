//! What a desktop's programs tell screen readers, over AT-SPI, as lines for a model.

use std::time::Duration;

use baton_ports::text;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use zbus::connection::Builder;
use zbus::{Connection, OwnedObjectPath, OwnedVariant, Type, Variant};

use super::session::Result;

const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const CALL_TIME: Duration = Duration::from_secs(5);
/// For one reading.
const READING_TIME: Duration = Duration::from_secs(20);
const MAX_LINES: usize = 1000;
/// A spreadsheet has a child for each of its billion cells.
const MAX_CHILDREN: i32 = 1000;
const MAX_TEXT: i32 = 4000;
/// Bits of an element's state.
const EDITABLE: u32 = 7;
const SHOWING: u32 = 25;
const SHOWN_STATES: [(u32, &str); 4] = [(1, "active"), (4, "checked"), (12, "focused"), (23, "selected")];

/// The program's name on the bus, and the element's path there.
type Element = (String, OwnedObjectPath);

pub(super) struct Tree {
    bus: Connection,
    /// An element's ref is its place here, and so stays the same.
    known: Vec<Element>,
}

impl Tree {
    pub async fn connect(session_bus: &str) -> Result<Self> {
        let session = Builder::address(session_bus).build().await?;
        let (name, path) = (Some("org.a11y.Bus"), "/org/a11y/bus");
        let address: String =
            session.call_method(name, path, name, "GetAddress", &()).await?.body().deserialize()?;
        // Some programs describe themselves only if this is set.
        session
            .call_method(
                name,
                path,
                Some(PROPERTIES),
                "Set",
                &("org.a11y.Status", "IsEnabled", Variant::from(true)),
            )
            .await
            .ok();
        Ok(Self {
            bus: Builder::address(address.as_str()).method_timeout(CALL_TIME).build().await?,
            known: Vec::new(),
        })
    }

    async fn call<T: DeserializeOwned + Type>(
        &self,
        (program, path): &Element,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + Type),
    ) -> Result<T> {
        Ok(self
            .bus
            .call_method(Some(program.as_str()), path.as_str(), Some(interface), method, arguments)
            .await?
            .body()
            .deserialize()?)
    }

    async fn property(&self, element: &Element, interface: &str, name: &str) -> Result<OwnedVariant> {
        self.call(element, PROPERTIES, "Get", &(interface, name)).await
    }

    async fn children(&self, element: &Element) -> Result<Vec<Element>> {
        match i32::try_from(self.property(element, ACCESSIBLE, "ChildCount").await?)? {
            1..=MAX_CHILDREN => self.call(element, ACCESSIBLE, "GetChildren", &()).await,
            _ => Ok(Vec::new()),
        }
    }

    pub async fn read(&mut self) -> Result<String> {
        let root = ("org.a11y.atspi.Registry".to_owned(), "/org/a11y/atspi/accessible/root".try_into()?);
        let (mut next, mut lines, deadline) = (Vec::new(), Vec::new(), Instant::now() + READING_TIME);
        // The newest window is likeliest to be in front, and comes first.
        for program in self.children(&root).await? {
            next.extend(
                self.children(&program).await.unwrap_or_default().into_iter().map(|window| (window, 0)),
            );
        }
        while let Some((element, depth)) = next.pop() {
            if lines.len() >= MAX_LINES || Instant::now() > deadline {
                lines.push("(There is more.)".to_owned());
                break;
            }
            // An element may go while it is being read.
            let Ok(Some((line, children))) = self.describe(&element, depth == 0).await else { continue };
            let below = depth + usize::from(line.is_some());
            lines.extend(line.map(|line| format!("{}e{} {line}", " ".repeat(depth), self.ref_of(element))));
            next.extend(children.into_iter().rev().map(|child| (child, below)));
        }
        Ok(if lines.is_empty() {
            "No window is open that describes itself. A screenshot shows any other.".to_owned()
        } else {
            lines.join("\n")
        })
    }

    /// `None` if it does not show. One that only arranges others has no line.
    async fn describe(
        &self,
        element: &Element,
        is_window: bool,
    ) -> Result<Option<(Option<String>, Vec<Element>)>> {
        let state: Vec<u32> = self.call(element, ACCESSIBLE, "GetState", &()).await?;
        let has = |bit: u32| state.first().is_some_and(|bits| bits >> bit & 1 == 1);
        if !has(SHOWING) {
            return Ok(None);
        }
        let role: String = self.call(element, ACCESSIBLE, "GetRoleName", &()).await?;
        let name = String::try_from(self.property(element, ACCESSIBLE, "Name").await?)?;
        let words = self
            .words(element)
            .await
            .ok()
            .filter(|words| !words.is_empty() && *words != name && role != "password text");
        let is_shown = is_window
            || has(EDITABLE)
            || words.is_some()
            || !name.trim().is_empty()
            || role.contains("button");
        let words = words.map(|words| format!(" = {words:?}")).unwrap_or_default();
        let states: String =
            SHOWN_STATES.iter().filter(|(bit, _)| has(*bit)).map(|(_, word)| format!(" {word}")).collect();
        let line = is_shown.then(|| format!("{role} {:?}{words}{states}", text::line(&name, 200)));
        Ok(Some((line, self.children(element).await?)))
    }

    async fn words(&self, element: &Element) -> Result<String> {
        const TEXT: &str = "org.a11y.atspi.Text";
        let interfaces: Vec<String> = self.call(element, ACCESSIBLE, "GetInterfaces", &()).await?;
        if !interfaces.iter().any(|interface| interface == TEXT) {
            return Ok(String::new());
        }
        let length = i32::try_from(self.property(element, TEXT, "CharacterCount").await?)?;
        let start: String = self.call(element, TEXT, "GetText", &(0, length.min(MAX_TEXT))).await?;
        Ok(if length > MAX_TEXT { start + "…" } else { start })
    }

    fn ref_of(&mut self, element: Element) -> usize {
        1 + self.known.iter().position(|known| *known == element).unwrap_or_else(|| {
            self.known.push(element);
            self.known.len() - 1
        })
    }

    pub async fn centre_of(&self, name: &str) -> Result<(f64, f64)> {
        let gone = || format!("There is no {} on the desktop now. Read it again.", text::line(name, 20));
        let index = name
            .trim()
            .trim_start_matches('e')
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1));
        let element = index.and_then(|index| self.known.get(index)).ok_or_else(gone)?;
        let extents = self.call(element, "org.a11y.atspi.Component", "GetExtents", &0_u32).await;
        let (x, y, width, height): (i32, i32, i32, i32) = extents.map_err(|_| gone())?;
        let centre = (f64::from(x) + f64::from(width) / 2.0, f64::from(y) + f64::from(height) / 2.0);
        if width > 0 && centre.0 >= 0.0 && centre.1 >= 0.0 { Ok(centre) } else { Err(gone().into()) }
    }
}
