//! `sasl.jaas.config`: `LoginModule required name="value" ... ;`
//!
//! No error quotes the text, since a misplaced quote can make any part of it a password.

use std::iter::Peekable;
use std::str::Chars;

use super::foreign::{is_listed, simple_name};
use super::value::{IAM, KERBEROS};
use super::{Config, invalid};
use crate::error::Result;

/// The options of Kafka's and Strimzi's OAuth handlers, and the rows that they stand for.
const OAUTH_OPTIONS: [(&str, &str); 8] = [
    ("clientId oauth.client.id", "sasl.oauthbearer.client.id"),
    ("clientSecret oauth.client.secret", "sasl.oauthbearer.client.secret"),
    ("scope oauth.scope", "sasl.oauthbearer.scope"),
    ("oauth.audience", "sasl.oauthbearer.audience"),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
    ("ssl.truststore.location oauth.ssl.truststore.location", "https.ca.location"),
    ("ssl.truststore.password oauth.ssl.truststore.password", "https.ca.password"),
    ("ssl.truststore.certificates oauth.ssl.truststore.certificates", "https.ca.pem"),
];
/// Options that change who logs in, or how, and that we cannot honour.
const REFUSED_OPTIONS: [&str; 8] = [
    "oauth.client.assertion",
    "oauth.client.credentials.grant.type",
    "oauth.password.grant",
    "oauth.refresh.token",
    "oauth.ssl.keystore",
    "ssl.keystore",
    "tokenauth",
    "unsecuredLogin",
];

#[derive(PartialEq)]
enum Token {
    Text(String),
    Equals,
    End,
}

pub(super) fn apply(config: Config, text: &str) -> Result<Config> {
    if text.is_empty() {
        return Ok(config);
    }
    let tokens = tokens(text)?;
    let [Token::Text(module), Token::Text(flag), options @ .., Token::End] = &tokens[..] else {
        return Err(invalid(
            "must be a login module, 'required', options, and ';'. \
             A line that goes on must end with a backslash",
        ));
    };
    if !is_listed("required requisite sufficient optional", &flag.to_ascii_lowercase()) {
        return Err(invalid("'required' must follow the login module"));
    }
    let options = pairs(options)?;
    let is_refused = |start: &&str| {
        options.iter().any(|(name, value)| name.starts_with(start) && *value != "false")
    };
    if let Some(option) = REFUSED_OPTIONS.into_iter().find(is_refused) {
        return Err(invalid(format_args!(
            "the option {option} is not supported; for tokens of another kind, use Config::token_provider"
        )));
    }
    match simple_name(module) {
        "PlainLoginModule" | "ScramLoginModule" => {
            let option = |wanted| {
                let found = options.iter().rfind(|(name, _)| *name == wanted);
                found
                    .map(|(_, value)| *value)
                    .ok_or_else(|| invalid(format_args!("has no {wanted}")))
            };
            Ok(config.sasl_username(option("username")?).sasl_password(option("password")?))
        }
        "OAuthBearerLoginModule" => oauth(config, &options),
        "Krb5LoginModule" => Err(invalid(KERBEROS)),
        "IAMLoginModule" => Err(invalid(IAM)),
        _ => Err(invalid(
            "the login module must be PlainLoginModule, ScramLoginModule or OAuthBearerLoginModule",
        )),
    }
}

/// As in Java, an option that no handler knows has no effect.
fn oauth(mut config: Config, options: &[(&str, &str)]) -> Result<Config> {
    let mut extensions = Vec::new();
    for &(name, value) in options {
        if let Some((_, row)) = OAUTH_OPTIONS.iter().find(|(names, _)| is_listed(names, name)) {
            config = config.assign(row, value)?;
        } else if let Some(key) =
            name.strip_prefix("extension_").or(name.strip_prefix("oauth.sasl.extension."))
        {
            extensions.push(format!("{key}={value}"));
        } else if name == "oauth.access.token.location" {
            config = config.oauth_token_endpoint(format!("file:{value}"));
        } else if name == "oauth.access.token" {
            let token = crate::Token::new(value);
            config = config.token_provider(move || std::future::ready(Ok(token.clone())));
        }
    }
    Ok(if extensions.is_empty() { config } else { config.oauth_extensions(extensions.join(",")) })
}

fn pairs(options: &[Token]) -> Result<Vec<(&str, &str)>> {
    let pairs = options.chunks(3).zip(1..).map(|(option, number)| match option {
        [Token::Text(name), Token::Equals, Token::Text(value)] => Ok((&**name, &**value)),
        [Token::End, ..] => Err(invalid("must hold one login module")),
        _ => Err(invalid(format_args!("option {number} is not name=\"value\""))),
    });
    pairs.collect()
}

fn tokens(text: &str) -> Result<Vec<Token>> {
    let (mut chars, mut tokens) = (text.chars().peekable(), Vec::new());
    while let Some(char) = chars.next() {
        match (char, chars.peek()) {
            ('=', _) => tokens.push(Token::Equals),
            (';', _) => tokens.push(Token::End),
            ('"' | '\'', _) => tokens.push(Token::Text(quoted(&mut chars, char)?)),
            ('/', Some('/')) => while chars.next_if(|&char| char != '\n').is_some() {},
            ('/', Some('*')) => {
                while chars
                    .next()
                    .is_some_and(|char| char != '*' || chars.next_if_eq(&'/').is_none())
                {
                }
            }
            _ if char.is_whitespace() => {}
            _ => {
                let rest = std::iter::from_fn(|| {
                    chars.next_if(|&char| !char.is_whitespace() && !"=;\"'".contains(char))
                });
                tokens.push(Token::Text([char].into_iter().chain(rest).collect()));
            }
        }
    }
    Ok(tokens)
}

/// The rest of a string, with the escapes of Java's `StreamTokenizer`.
fn quoted(chars: &mut Peekable<Chars<'_>>, quote: char) -> Result<String> {
    let mut text = String::new();
    while let Some(char) = chars.next() {
        match char {
            '\\' => text.extend(escaped(chars)),
            _ if char == quote => return Ok(text),
            _ => text.push(char),
        }
    }
    Err(invalid("a quote is not closed"))
}

fn escaped(chars: &mut Peekable<Chars<'_>>) -> Option<char> {
    Some(match chars.next()? {
        first @ '0'..='7' => {
            let more = std::iter::from_fn(|| chars.next_if(|char| char.is_digit(8)));
            let digits = [first].into_iter().chain(more.take(if first <= '3' { 2 } else { 1 }));
            digits.fold(0, |code, digit| code * 8 + (digit as u8 - b'0')).into()
        }
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    })
}
