//! The syntax of RTF.

pub(super) enum Token<'a> {
    GroupStart,
    GroupEnd,
    /// A control word or symbol without its backslash, and its number.
    Control(&'a str, Option<i32>),
    /// A byte of text, in the encoding of the current font.
    Byte(u8),
}

pub(super) struct Tokens<'a>(pub &'a [u8]);

impl<'a> Tokens<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        taken
    }

    fn take_while(&mut self, fits: impl Fn(usize, u8) -> bool) -> &'a str {
        let length = self.0.iter().enumerate().take_while(|(position, byte)| fits(*position, **byte)).count();
        str::from_utf8(self.take(length)).unwrap_or_default()
    }

    fn after_backslash(&mut self) -> Option<Token<'a>> {
        let word = self.take_while(|_, byte| byte.is_ascii_alphabetic());
        if word.is_empty() {
            return Some(match self.take(1) {
                [] => return None,
                b"'" => Token::Byte(u8::from_str_radix(str::from_utf8(self.take(2)).unwrap_or(""), 16).unwrap_or(b'?')),
                [byte @ (b'\\' | b'{' | b'}')] => Token::Byte(*byte),
                b"\n" | b"\r" => Token::Control("par", None),
                symbol => Token::Control(str::from_utf8(symbol).unwrap_or_default(), None),
            });
        }
        let has_sign = matches!(self.0, [b'-', b'0'..=b'9', ..]);
        let number = self.take_while(|position, byte| byte.is_ascii_digit() || position == 0 && has_sign).parse().ok();
        self.take_while(|position, byte| position == 0 && byte == b' ');
        if let ("bin", Some(length @ 1..)) = (word, number) {
            self.take(length as usize);
        }
        Some(Token::Control(word, number))
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.take_while(|_, byte| matches!(byte, b'\r' | b'\n' | 0));
        match self.take(1).first()? {
            b'{' => Some(Token::GroupStart),
            b'}' => Some(Token::GroupEnd),
            b'\\' => self.after_backslash(),
            byte => Some(Token::Byte(*byte)),
        }
    }
}
