//! Reads text from left to right.

/// What is left to read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Passes over `word`, in any case, if it is next.
    pub fn eat(&mut self, word: &str) -> bool {
        let is_next = self.0.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        if is_next {
            self.0 = &self.0[word.len()..];
        }
        is_next
    }

    pub fn expect(&mut self, word: &str) -> Option<&mut Self> {
        self.eat(word).then_some(self)
    }

    pub fn sign(&mut self) -> Option<i64> {
        self.eat("+").then_some(1).or_else(|| self.eat("-").then_some(-1))
    }

    /// As many digits as there are, up to `max`.
    pub fn digits(&mut self, max: usize) -> &'a str {
        let len = self.0.bytes().take(max).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.0) = self.0.split_at(len);
        digits
    }

    pub fn number(&mut self, min: usize, max: usize) -> Option<i64> {
        Some(self.digits(max)).filter(|digits| digits.len() >= min)?.parse().ok()
    }

    /// Reads an optional part, or stays where it is.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }
}
