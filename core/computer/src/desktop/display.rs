//! The pointer, the keyboard and the picture of an X display.

use std::io::Cursor;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use baton_ports::screen::SCREEN;
use tokio::time::sleep;
use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{self, ConnectionExt as _, ImageFormat, Keycode, Keysym, Window};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::{DefaultStream, RustConnection};

use super::keys;
use super::session::Result;

pub(super) const LEFT: u8 = 1;
pub(super) const RIGHT: u8 = 3;
pub(super) const WHEEL_UP: u8 = 4;
pub(super) const WHEEL_DOWN: u8 = 5;
/// For programs that answer no ping to take in a change of the keyboard, or the keys that were pressed before it.
const AROUND_CHANGE: Duration = Duration::from_millis(150);
const BETWEEN_KEYS: Duration = Duration::from_millis(3);

pub(super) struct Display {
    pub connection: RustConnection,
    pub root: Window,
    /// What each key gives, alone and with Shift.
    keyboard: Vec<(Keycode, [Keysym; 2])>,
    /// The keys that had no meaning. They are lent to the characters that the keyboard lacks.
    spare: Vec<Keycode>,
}

impl Display {
    pub fn connect(number: &str, kind: &[u8], cookie: &[u8]) -> Result<Self> {
        let (stream, _) = DefaultStream::from_unix_stream(std::os::unix::net::UnixStream::connect(
            format!("/tmp/.X11-unix/X{number}"),
        )?)?;
        let connection =
            RustConnection::connect_to_stream_with_auth_info(stream, 0, kind.to_vec(), cookie.to_vec())?;
        let setup = connection.setup();
        let (root, first) = (setup.roots.first().ok_or("the display has no screen")?.root, setup.min_keycode);
        let mapping = connection.get_keyboard_mapping(first, setup.max_keycode - first + 1)?.reply()?;
        let keys = mapping.keysyms.chunks(usize::from(mapping.keysyms_per_keycode).max(1));
        let keyboard: Vec<_> = (first..=setup.max_keycode)
            .zip(keys)
            .map(|(key, meanings)| (key, meanings.first_chunk().copied().unwrap_or_default()))
            .collect();
        let spare = keyboard
            .iter()
            .filter(|(key, meanings)| *key > first && *meanings == [0; 2])
            .map(|(key, _)| *key)
            .collect();
        Ok(Self { connection, root, keyboard, spare })
    }

    /// A JPEG, in base64.
    pub fn picture(&self) -> Result<String> {
        let (width, height) = SCREEN;
        let image = self
            .connection
            .get_image(ImageFormat::Z_PIXMAP, self.root, 0, 0, width as u16, height as u16, u32::MAX)?
            .reply()?;
        let pixels =
            image.data.as_chunks().0.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]).collect();
        let picture =
            image::RgbImage::from_raw(width, height, pixels).ok_or("the display has another size")?;
        let mut jpeg = Cursor::new(Vec::new());
        image::DynamicImage::from(picture).write_to(&mut jpeg, image::ImageFormat::Jpeg)?;
        Ok(BASE64_STANDARD.encode(jpeg.into_inner()))
    }

    fn fake(&self, event: u8, detail: u8, (x, y): (f64, f64)) -> Result<()> {
        Ok(self.connection.xtest_fake_input(event, detail, 0, self.root, x as i16, y as i16, 0)?.check()?)
    }

    pub fn point(&self, x: f64, y: f64) -> Result<()> {
        self.fake(xproto::MOTION_NOTIFY_EVENT, 0, (x, y))
    }

    pub fn button(&self, button: u8, is_down: bool) -> Result<()> {
        self.fake(
            if is_down { xproto::BUTTON_PRESS_EVENT } else { xproto::BUTTON_RELEASE_EVENT },
            button,
            (0.0, 0.0),
        )
    }

    pub fn click(&self, button: u8, times: u8) -> Result<()> {
        (0..times).try_for_each(|_| self.button(button, true).and_then(|()| self.button(button, false)))
    }

    /// Such as `Enter` or `Ctrl+S`.
    pub async fn press(&mut self, written: &str) -> Result<()> {
        let symbols = keys::chord(written)
            .ok_or_else(|| format!("{written:?} is no key. Write it like Enter, F2 or Ctrl+S."))?;
        self.lend(&symbols).await?;
        self.strike(&symbols)
    }

    pub async fn write(&mut self, text: &str) -> Result<()> {
        let symbols: Vec<Keysym> = text.chars().filter_map(keys::of_character).collect();
        for (index, symbol) in symbols.iter().enumerate() {
            if self.find(*symbol).is_none() {
                self.lend(symbols.get(index..).unwrap_or_default()).await?;
            }
            self.strike(&[*symbol])?;
            sleep(BETWEEN_KEYS).await;
        }
        Ok(())
    }

    /// Its key, and whether that needs Shift.
    fn find(&self, symbol: Keysym) -> Option<(Keycode, bool)> {
        let on =
            |level: usize| self.keyboard.iter().find(|(_, meanings)| meanings.get(level) == Some(&symbol));
        on(0).map(|(key, _)| (*key, false)).or_else(|| Some((on(1)?.0, true)))
    }

    /// Gives the spare keys to as many of the `coming` symbols as they suffice for.
    async fn lend(&mut self, coming: &[Keysym]) -> Result<()> {
        if coming.iter().all(|symbol| self.find(*symbol).is_some()) {
            return Ok(());
        }
        // A key that is read late would get its new meaning.
        self.catch_up().await?;
        sleep(AROUND_CHANGE).await;
        let mut spare = self.spare.clone();
        self.keyboard.retain(|(key, _)| !spare.contains(key));
        for &symbol in coming {
            if self.find(symbol).is_none() {
                let Some(key) = spare.pop() else { break };
                self.connection.change_keyboard_mapping(1, key, 2, &[symbol; 2])?.check()?;
                self.keyboard.push((key, [symbol; 2]));
            }
        }
        sleep(AROUND_CHANGE).await;
        Ok(())
    }

    /// Presses them together.
    fn strike(&self, symbols: &[Keysym]) -> Result<()> {
        let mut down = Vec::new();
        for symbol in symbols {
            let (key, is_shifted) = self.find(*symbol).ok_or("the keyboard has no key to spare")?;
            down.extend(
                self.find(keys::SHIFT)
                    .filter(|_| is_shifted)
                    .map(|(shift, _)| shift)
                    .into_iter()
                    .chain([key]),
            );
        }
        down.iter().try_for_each(|key| self.fake(xproto::KEY_PRESS_EVENT, *key, (0.0, 0.0)))?;
        down.iter().rev().try_for_each(|key| self.fake(xproto::KEY_RELEASE_EVENT, *key, (0.0, 0.0)))
    }
}
