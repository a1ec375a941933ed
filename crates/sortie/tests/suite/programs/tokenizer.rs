//! A tokenizer over bytes: slice patterns, byte strings, `char`, and an iterator that borrows.

use sortie::prelude::*;

use crate::on_each_device;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Keyword {
    Let,
    If,
    While,
}

const KEYWORDS: &[(&[u8], Keyword)] = &[(b"let", Keyword::Let), (b"while", Keyword::While)];

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Token<'a> {
    Keyword(Keyword),
    Name(&'a [u8]),
    Number { value: u32, radix: u32 },
    Text(&'a [u8]),
    Arrow,
    Symbol(char),
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mistake {
    Unclosed,
    TooLarge,
    Stray(char),
}

#[device]
#[derive(Clone)]
struct Lexer<'a> {
    rest: &'a [u8],
}

#[device]
impl<'a> Lexer<'a> {
    fn take_while<P>(&mut self, wanted: P) -> &'a [u8]
    where
        P: Fn(&u8) -> bool,
    {
        let len = self.rest.iter().take_while(|byte| wanted(byte)).count();
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn number(&mut self) -> Result<Token<'a>, Mistake> {
        let radix = match self.rest.strip_prefix(b"0x") {
            Some(digits) => {
                self.rest = digits;
                16
            }
            None => 10,
        };
        let digits = self.take_while(|&byte| char::from(byte).is_digit(radix));
        let mut digits = digits
            .iter()
            .filter_map(|&byte| (byte as char).to_digit(radix));
        let value = digits.try_fold(0_u32, |n, digit| n.checked_mul(radix)?.checked_add(digit));
        value
            .map(|value| Token::Number { value, radix })
            .ok_or(Mistake::TooLarge)
    }

    fn word(&mut self) -> Token<'a> {
        let word = self
            .take_while(|byte| matches!(byte, b'_' | b'0'..=b'9') || byte.is_ascii_alphabetic());
        if word == b"if" {
            return Token::Keyword(Keyword::If);
        }
        match KEYWORDS
            .iter()
            .find(|(text, _)| word.eq_ignore_ascii_case(text))
        {
            Some(&(_, keyword)) => Token::Keyword(keyword),
            None => Token::Name(word),
        }
    }
}

#[device]
impl<'a> Iterator for Lexer<'a> {
    type Item = Result<Token<'a>, Mistake>;

    fn next(&mut self) -> Option<Self::Item> {
        self.take_while(u8::is_ascii_whitespace);
        let (token, rest) = match self.rest {
            [] | [b'/', b'/', ..] => return None,
            [b'0'..=b'9', ..] => return Some(self.number()),
            [first, ..] if first.is_ascii_alphabetic() => return Some(Ok(self.word())),
            [b'-' | b'=', b'>', rest @ ..] => (Ok(Token::Arrow), rest),
            [quote @ (b'"' | b'\''), rest @ ..] => match rest.iter().position(|byte| byte == quote)
            {
                Some(end) => (Ok(Token::Text(&rest[..end])), &rest[end + 1..]),
                None => (Err(Mistake::Unclosed), &[][..]),
            },
            [byte, rest @ ..] if b"+-*/=(){};".contains(byte) => {
                (Ok(Token::Symbol(*byte as char)), rest)
            }
            [byte, rest @ ..] => (Err(Mistake::Stray(char::from(*byte))), rest),
        };
        self.rest = rest;
        Some(token)
    }
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Summary {
    tokens: u16,
    hash: u32,
    largest: Option<u32>,
    bindings: u8,
    balanced: bool,
}

#[device]
fn summarise(line: &[u8]) -> Result<Summary, (usize, Mistake)> {
    fn mix(hash: u32, byte: &u8) -> u32 {
        (hash ^ *byte as u32).wrapping_mul(0x0100_0193)
    }

    let mut summary = Summary {
        hash: 0x811c_9dc5,
        ..Default::default()
    };
    let mut tokens = Lexer { rest: line }.enumerate().peekable();
    let mut depth = 0_i32;
    while let Some((position, token)) = tokens.next() {
        summary.tokens += 1;
        match token.map_err(|mistake| (position, mistake))? {
            Token::Name(bytes) | Token::Text(bytes) => {
                summary.hash = bytes.iter().fold(summary.hash, mix)
            }
            Token::Number { value, .. } => summary.largest = summary.largest.max(Some(value)),
            Token::Keyword(Keyword::Let) => {
                summary.bindings +=
                    u8::from(matches!(tokens.peek(), Some((_, Ok(Token::Name(_))))));
            }
            Token::Symbol('(' | '{') => depth += 1,
            token if token == Token::Symbol(')') || token == Token::Symbol('}') => depth -= 1,
            _ => {}
        }
    }
    summary.balanced = depth == 0;
    Ok(summary)
}

#[test]
fn lines_of_source() {
    const WIDTH: usize = 48;
    let pieces = [
        "let ",
        "LET x",
        " if ",
        "while",
        "(",
        ")",
        "{ }",
        " 0xfF ",
        "42",
        " 9999999999",
        "->",
        "=",
        "'a b'",
        "\"q\"",
        " name_1 ",
        "// c",
        "\"",
        "#",
        ";",
        " let y ",
    ];
    let line = |i: usize| {
        let chosen = (0..i % 6).map(|j| pieces[(i / 6 + j * (i / 120 + 3)) % pieces.len()]);
        format!("{:WIDTH$.WIDTH$}", String::from_iter(chosen))
    };
    let text = String::from_iter((0..1200).map(line)).into_bytes();
    let native = Vec::from_iter(text.chunks(WIDTH).map(summarise));
    assert!(
        native
            .iter()
            .flatten()
            .any(|s| s.bindings > 0 && s.largest == Some(255))
    );
    assert!(native.contains(&Err((0, Mistake::TooLarge))));
    on_each_device(|device| {
        let text = device.upload(&text)?;
        let summaries = text.chunks(WIDTH).map(kernel!(|line| summarise(line)));
        assert_eq!(summaries.to_vec()?, native);
        Ok(())
    });
}
