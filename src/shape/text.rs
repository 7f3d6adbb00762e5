//! Messages built at compile time.

use crate::base::AxisSpec;

const CAPACITY: usize = 1024;

/// The text of an error that constant evaluation reports. What does not fit is left out.
pub struct Message {
    bytes: [u8; CAPACITY],
    len: usize,
}

impl Message {
    /// Starts a message.
    pub const fn new(text: &str) -> Self {
        Message { bytes: [0; CAPACITY], len: 0 }.text(text)
    }

    /// Appends text.
    pub const fn text(self, text: &str) -> Self {
        self.append(text.as_bytes())
    }

    /// Appends a number.
    pub const fn number(mut self, number: usize) -> Self {
        if number >= 10 {
            self = self.number(number / 10);
        }
        self.append(&[b'0' + (number % 10) as u8])
    }

    /// Appends an axis as its type is written.
    pub const fn axis(self, spec: &AxisSpec) -> Self {
        match *spec {
            AxisSpec::Named(name, _) => self.text(name),
            AxisSpec::Const(size) => self.text("Const<").number(size).text(">"),
            AxisSpec::Dyn => self.text("Dyn"),
            AxisSpec::One => self.text("One"),
            AxisSpec::Prod(outer, inner) => self.text("Prod<").axis(outer).text(", ").axis(inner).text(">"),
            AxisSpec::Plus(first, second) => self.text("Plus<").axis(first).text(", ").axis(second).text(">"),
            AxisSpec::Prime(base) => self.text("Prime<").axis(base).text(">"),
            AxisSpec::Reversed(base) => self.text("Reversed<").axis(base).text(">"),
            AxisSpec::Freq(base) => self.text("Freq<").axis(base).text(">"),
            AxisSpec::HalfFreq(base) => self.text("HalfFreq<").axis(base).text(">"),
        }
    }

    /// Appends a shape as its type is written, in backquotes.
    pub const fn shape(mut self, specs: &[AxisSpec]) -> Self {
        self = self.text("`(");
        let mut position = 0;
        while position < specs.len() {
            self = self.text(if position > 0 { ", " } else { "" }).axis(&specs[position]);
            position += 1;
        }
        self.text(if specs.len() == 1 { ",)`" } else { ")`" })
    }

    /// Stops the build with this message.
    #[track_caller]
    pub const fn fail(self) -> ! {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => panic!("{}", text),
            Err(_) => unreachable!(),
        }
    }

    /// Takes a piece whole or not at all, so that the text stays UTF-8.
    const fn append(mut self, piece: &[u8]) -> Self {
        if piece.len() <= CAPACITY - self.len {
            self.bytes.split_at_mut(self.len).1.split_at_mut(piece.len()).0.copy_from_slice(piece);
            self.len += piece.len();
        }
        self
    }
}
