//! Lays out the thread above the prompt.
//!
//! The line editor can print only whole lines there. So the last line is kept open: each frame
//! moves up, erases it and writes it anew, longer. That is how text streams while someone types.

use console::{measure_text_width, style};

use crate::terminal::printable;

/// A link stays in one piece, to be clicked, unless it needs more rows than this.
const MAX_WORD_ROWS: usize = 4;

pub enum Stroke {
    /// Starts a message.
    Speaker(String),
    Text(String),
    End,
    /// Ends text that will not be delivered.
    Retract,
    /// A remark of the chat's own.
    Aside(String),
    /// Who is at work. It is shown for as long as no message is open.
    Working(Option<String>),
    /// The counts of the thread's tasks, shown beside that.
    Tasks(Option<String>),
}

#[derive(Default)]
pub struct Screen {
    /// Lines that are final, and not yet written.
    closed: String,
    line: String,
    working: Option<String>,
    tasks: Option<String>,
    /// The rows that the next frame erases.
    open_rows: usize,
    /// The open line is on the screen as it stands.
    is_drawn: bool,
}

impl Screen {
    /// The user's line now lies between us and the prompt, so what is above it stays.
    pub fn freeze(&mut self) {
        if self.is_drawn {
            self.line.clear();
        }
        self.open_rows = 0;
    }

    pub fn draw(&mut self, stroke: Stroke, width: usize) {
        match stroke {
            Stroke::Speaker(name) => {
                self.end();
                self.line = format!("{} ", style(format!("{}:", printable(&name))).cyan().bold());
            }
            Stroke::Text(text) => {
                printable(&text).replace('\t', "    ").chars().for_each(|c| self.put(c, width))
            }
            Stroke::End => self.end(),
            Stroke::Retract => {
                if !self.line.is_empty() {
                    self.line.push_str(&style(" …").dim().to_string());
                }
                self.end();
            }
            Stroke::Aside(text) => {
                self.end();
                self.closed.extend(printable(&text).lines().map(|line| format!("{}\n", style(line).dim())));
            }
            Stroke::Working(line) => self.working = line,
            Stroke::Tasks(counts) => self.tasks = counts,
        }
        self.is_drawn = false;
    }

    /// What to print in place of the prompt, which is then drawn again below it.
    pub fn frame(&mut self, width: usize) -> String {
        let mut frame = "\x1b[A\x1b[2K".repeat(self.open_rows) + std::mem::take(&mut self.closed).as_str();
        let working = self.working.iter().cloned();
        let status: Vec<_> =
            working.chain(self.tasks.iter().map(|counts| format!("Tasks: {counts}"))).collect();
        let open = if self.line.is_empty() && !status.is_empty() {
            style(status.join(" ")).dim().to_string()
        } else {
            self.line.clone()
        };
        self.open_rows = measure_text_width(&open).div_ceil(width);
        self.is_drawn = true;
        if self.open_rows > 0 {
            frame.push_str(&(open + "\n"));
        } else if !frame.ends_with('\n') {
            // The editor would add a line break of its own.
            frame += "\x1b[A\n";
        }
        frame
    }

    fn put(&mut self, c: char, width: usize) {
        if c == '\n' {
            return self.break_line();
        }
        self.line.push(c);
        // No line is wider than it has bytes, and measuring is slow.
        let columns = if self.line.len() < width { 0 } else { measure_text_width(&self.line) };
        if columns < width {
            return;
        }
        match self.line.rsplit_once(' ').map(|(before, word)| (before.len(), word.to_owned())) {
            Some((end, word)) => {
                self.line.truncate(end);
                self.break_line();
                self.line = word;
            }
            None if columns >= width * MAX_WORD_ROWS - 1 => self.break_line(),
            None => {}
        }
    }

    fn break_line(&mut self) {
        self.closed.push_str(&(std::mem::take(&mut self.line) + "\n"));
    }

    fn end(&mut self) {
        if !self.line.is_empty() {
            self.break_line();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ERASE: &str = "\x1b[A\x1b[2K";

    fn frame(screen: &mut Screen, text: &str) -> String {
        screen.draw(Stroke::Text(text.into()), 12);
        screen.frame(12)
    }

    #[test]
    fn the_open_line_is_rewritten_as_it_grows_and_wraps_between_words() {
        let mut screen = Screen::default();
        assert_eq!(frame(&mut screen, "one tw"), "one tw\n");
        assert_eq!(frame(&mut screen, "o three"), format!("{ERASE}one two\nthree\n"));
        assert_eq!(frame(&mut screen, "\x1b[2J"), format!("{ERASE}three[2J\n"));
    }

    #[test]
    fn a_long_link_stays_whole() {
        let mut screen = Screen::default();
        assert_eq!(frame(&mut screen, "see https://example.org"), "see\nhttps://example.org\n");
        assert_eq!(frame(&mut screen, "/a b"), format!("{ERASE}{ERASE}https://example.org/a\nb\n"));
    }

    #[test]
    fn a_line_that_the_user_entered_is_never_erased() {
        let mut screen = Screen::default();
        frame(&mut screen, "before");
        screen.freeze();
        assert_eq!(frame(&mut screen, "after"), "after\n");
    }
}
