//! SCRAM (RFC 5802) as Kafka has it: no channel binding, and passwords are not normalised.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac, pbkdf2};

use super::{Exchange, Login, SaslMechanism, refused};
use crate::error::{Error, ErrorKind, Result};

/// Fewer would make our proof cheap to crack. Kafka allows 16,384 at most.
const ITERATIONS: RangeInclusive<u32> = 4096..=100_000;

pub(super) async fn present(login: &Login, broker: &mut impl Exchange) -> Result<()> {
    let mut nonce = [0; 24];
    SystemRandom::new()
        .fill(&mut nonce)
        .map_err(|_| internal("the system has no random numbers"))?;
    converse(login.clone(), &BASE64.encode(nonce), broker).await
}

async fn converse(login: Login, nonce: &str, broker: &mut impl Exchange) -> Result<()> {
    let first = format!("n={},r={nonce}", login.username.replace('=', "=3D").replace(',', "=2C"));
    let challenge = broker.exchange(format!("n,,{first}")).await?;
    let Challenge { joint_nonce, salt, iterations } = Challenge::parse(&challenge, nonce)?;
    let last = format!("c=biws,r={joint_nonce}");
    let transcript = format!("{first},{challenge},{last}");

    // Milliseconds of hashing, which other connections should not wait for.
    let keys = tokio::task::spawn_blocking(move || Keys::derive(&login, &salt, iterations));
    let keys = keys.await.map_err(internal)?;
    let proof = BASE64.encode(keys.proof(&transcript));
    let verdict = broker.exchange(format!("{last},p={proof}")).await?;
    if let Some(objection) = attribute(&verdict, "e=") {
        return Err(refused(format_args!("the broker refused the credentials: {objection:.200}")));
    }
    let signature = attribute(&verdict, "v=").and_then(|text| BASE64.decode(text).ok());
    hmac::verify(&keys.server, transcript.as_bytes(), &signature.unwrap_or_default())
        .map_err(|_| refused("the broker could not prove that it knows the password"))
}

struct Challenge<'a> {
    joint_nonce: &'a str,
    salt: Vec<u8>,
    iterations: NonZeroU32,
}

impl<'a> Challenge<'a> {
    fn parse(text: &'a str, nonce: &str) -> Result<Self> {
        let parse = || {
            Some(Self {
                joint_nonce: attribute(text, "r=").filter(|joint| joint.starts_with(nonce))?,
                salt: BASE64.decode(attribute(text, "s=")?).ok()?,
                iterations: attribute(text, "i=")?.parse().ok()?,
            })
        };
        let challenge = parse().ok_or_else(|| refused("the broker's challenge is malformed"))?;
        if !ITERATIONS.contains(&challenge.iterations.get()) {
            let (asked, (min, max)) = (challenge.iterations, ITERATIONS.into_inner());
            return Err(refused(format_args!(
                "the broker asks for {asked} iterations, not {min} to {max}"
            )));
        }
        Ok(challenge)
    }
}

fn attribute<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    message.split(',').find_map(|attribute| attribute.strip_prefix(prefix))
}

struct Keys {
    client: hmac::Tag,
    stored: hmac::Key,
    server: hmac::Key,
}

impl Keys {
    fn derive(login: &Login, salt: &[u8], iterations: NonZeroU32) -> Self {
        let (mac, kdf) = match login.mechanism {
            SaslMechanism::ScramSha256 => (hmac::HMAC_SHA256, pbkdf2::PBKDF2_HMAC_SHA256),
            _ => (hmac::HMAC_SHA512, pbkdf2::PBKDF2_HMAC_SHA512),
        };
        let hash = mac.digest_algorithm();
        let mut salted = vec![0; hash.output_len()];
        pbkdf2::derive(kdf, iterations, salt, login.secret.expose().as_bytes(), &mut salted);
        let salted = hmac::Key::new(mac, &salted);
        let client = hmac::sign(&salted, b"Client Key");
        Self {
            client,
            stored: hmac::Key::new(mac, digest::digest(hash, client.as_ref()).as_ref()),
            server: hmac::Key::new(mac, hmac::sign(&salted, b"Server Key").as_ref()),
        }
    }

    fn proof(&self, transcript: &str) -> Vec<u8> {
        let signature = hmac::sign(&self.stored, transcript.as_bytes());
        self.client.as_ref().iter().zip(signature.as_ref()).map(|(key, sign)| key ^ sign).collect()
    }
}

fn internal(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Internal, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    // The example in RFC 7677.
    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO";
    const CHALLENGE: &str =
        "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";
    const PROOF: &str = ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
    const VERDICT: &str = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";

    struct Script<'a> {
        answers: [&'a str; 2],
        heard: Vec<String>,
    }

    impl Exchange for Script<'_> {
        async fn exchange(&mut self, message: String) -> Result<String> {
            self.heard.push(message);
            Ok(self.answers[self.heard.len() - 1].to_owned())
        }
    }

    async fn run(answers: [&str; 2]) -> (Result<()>, Vec<String>) {
        let (username, secret) = ("user".to_owned(), "pencil".to_owned().into());
        let login = Login { mechanism: SaslMechanism::ScramSha256, username, secret };
        let mut script = Script { answers, heard: Vec::new() };
        (converse(login, NONCE, &mut script).await, script.heard)
    }

    #[tokio::test]
    async fn the_proof_is_that_of_the_rfc() {
        let (result, heard) = run([CHALLENGE, VERDICT]).await;
        result.unwrap();
        assert!(heard[1].ends_with(PROOF), "{heard:?}");
    }

    #[tokio::test]
    async fn a_broker_that_does_not_know_the_password_is_refused() {
        for verdict in ["", "v=", "e=invalid-proof", &VERDICT.replace('6', "7")] {
            assert_eq!(
                run([CHALLENGE, verdict]).await.0.unwrap_err().kind(),
                ErrorKind::Authentication
            );
        }
    }

    #[tokio::test]
    async fn a_weak_costly_or_replayed_challenge_gets_no_proof() {
        for (good, bad) in [("4096", "1"), ("4096", "0"), ("4096", "4000000000"), ("rOpr", "xOpr")]
        {
            let (result, heard) = run([&CHALLENGE.replace(good, bad), VERDICT]).await;
            assert_eq!((result.is_err(), heard.len()), (true, 1), "{bad}");
        }
    }
}
