//! A display's windows, as the window manager and their programs tell of them.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ChangeWindowAttributesAux, ClientMessageEvent, ConnectionExt as _, EventMask, PropMode,
    Window, WindowClass, WindowWrapper,
};

use super::display::Display;
use super::session::Result;

/// For the window manager to answer, and as long again for a program.
const ANSWER_TIME: Duration = Duration::from_secs(15);
const LOOK_AGAIN: Duration = Duration::from_millis(10);

impl Display {
    pub fn windows(&self) -> Result<Vec<Window>> {
        self.wake_manager()?;
        self.property(self.root, "_NET_CLIENT_LIST")
    }

    /// As a click on its cross does, so that its program may ask about unsaved work.
    pub fn close(&self, window: Window) -> Result<()> {
        self.ask_manager("_NET_CLOSE_WINDOW", window)
    }

    /// Waits until all input so far has been dealt with. A click passes through the window manager, which is busy
    /// for seconds after the keyboard has changed.
    pub async fn catch_up(&self) -> Result<()> {
        // The second half of a double click reaches it only when it has passed on the first.
        for _ in 0..2 {
            self.ping_manager().await?;
        }
        // It fails if the input has closed the window.
        self.ping_program().await.ok();
        Ok(())
    }

    /// Asks how wide a frame would be, since that has an answer and no effect.
    async fn ping_manager(&self) -> Result<()> {
        let (class, plain) = (WindowClass::INPUT_OUTPUT, Default::default());
        let unseen =
            WindowWrapper::create_window(&self.connection, 0, self.root, 0, 0, 1, 1, 0, class, 0, &plain)?;
        self.ask_manager("_NET_REQUEST_FRAME_EXTENTS", unseen.window())?;
        self.wait_until(|| Ok(!self.property(unseen.window(), "_NET_FRAME_EXTENTS")?.is_empty())).await
    }

    /// The one whose window is active, if it answers pings.
    async fn ping_program(&self) -> Result<()> {
        let active = || self.property(self.root, "_NET_ACTIVE_WINDOW").map(|it| it.first().copied());
        let (Some(window), ping) = (active()?, self.atom("_NET_WM_PING")?) else { return Ok(()) };
        if !self.property(window, "WM_PROTOCOLS")?.contains(&ping) {
            return Ok(());
        }
        // The answer goes to all who listen at the root.
        let listen = ChangeWindowAttributesAux::new().event_mask(EventMask::SUBSTRUCTURE_NOTIFY);
        self.connection.change_window_attributes(self.root, &listen)?.check()?;
        let question = [ping, rand::random(), window, 0, 0];
        let message = ClientMessageEvent::new(32, window, self.atom("WM_PROTOCOLS")?, question);
        self.connection.send_event(false, window, EventMask::NO_EVENT, message)?.check()?;
        self.wait_until(|| {
            while let Some(event) = self.connection.poll_for_event()? {
                if matches!(event, Event::ClientMessage(answer) if answer.data.as_data32() == question) {
                    return Ok(true);
                }
            }
            Ok(active()? != Some(window))
        })
        .await
    }

    /// Gives up without an error, since a program that hangs must still be seen and closed.
    async fn wait_until(&self, holds: impl Fn() -> Result<bool>) -> Result<()> {
        let deadline = Instant::now() + ANSWER_TIME;
        while !holds()? && Instant::now() < deadline {
            self.wake_manager()?;
            sleep(LOOK_AGAIN).await;
        }
        Ok(())
    }

    /// Openbox leaves events that it has already read until another comes, so this sends it one.
    fn wake_manager(&self) -> Result<()> {
        let (mode, name, kind) = (PropMode::REPLACE, AtomEnum::NOTICE, AtomEnum::STRING);
        Ok(self.connection.change_property(mode, self.root, name, kind, 8, 0, &[])?.check()?)
    }

    fn ask_manager(&self, request: &str, window: Window) -> Result<()> {
        let message = ClientMessageEvent::new(32, window, self.atom(request)?, [0_u32; 5]);
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.connection.send_event(false, self.root, to_manager, message)?.check()?)
    }

    fn property(&self, window: Window, name: &str) -> Result<Vec<u32>> {
        let asked = self.connection.get_property(false, window, self.atom(name)?, AtomEnum::ANY, 0, 1000)?;
        Ok(asked.reply()?.value32().into_iter().flatten().collect())
    }

    fn atom(&self, name: &str) -> Result<Atom> {
        Ok(self.connection.intern_atom(false, name.as_bytes())?.reply()?.atom)
    }
}
