//! The path at which a hook calls admitd. A secret in it is how admitd knows the API server.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Marks a secret as one that admitd wrote, and may therefore replace.
const PREFIX: &str = "admitd-";
const RANDOM_BYTES: usize = 16;

/// Has no `Debug` or `Display`, so that it cannot slip into a log.
#[derive(Clone)]
pub struct Secret(String);

#[derive(Clone, PartialEq)]
pub enum HookPath {
    /// Left for admitd to fill in.
    Absent,
    /// `/mutate/SECRET` or `/validate/SECRET`.
    Secret(Secret),
    /// `/mutate` or `/validate`, which anyone can call.
    Open,
    /// Someone else's, which admitd neither serves nor changes.
    Foreign,
}

impl Secret {
    pub fn generate() -> Self {
        let mut bytes = [0; RANDOM_BYTES];
        aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
        Self(format!("{PREFIX}{}", hex::encode(bytes)))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(PREFIX).filter(|digits| digits.len() == 2 * RANDOM_BYTES)?;
        digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')).then(|| Self(text.into()))
    }

    /// In constant time.
    pub fn is(&self, text: &str) -> bool {
        aws_lc_rs::constant_time::verify_slices_are_equal(self.0.as_bytes(), text.as_bytes()).is_ok()
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.is(&other.0)
    }
}

impl HookPath {
    /// `route` is `/mutate` or `/validate`. A gateway in front of admitd may add to its start.
    pub fn read(path: &str, route: &str) -> Self {
        let secret = path.strip_prefix(route).and_then(|rest| Secret::parse(rest.strip_prefix('/')?));
        match secret {
            Some(secret) => Self::Secret(secret),
            None if path.is_empty() => Self::Absent,
            None if path.ends_with(route) => Self::Open,
            None => Self::Foreign,
        }
    }
}

/// When a call to admitd fails, the API server's message quotes the whole URL.
pub fn redact(message: &str) -> Cow<'_, str> {
    static SECRETS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("{PREFIX}[0-9a-f]{{{}}}", 2 * RANDOM_BYTES)).expect("a valid pattern"));
    SECRETS.replace_all(message, "SECRET")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_of_admitds_own_form_holds_a_secret() {
        let secret = Secret::generate();
        let own = format!("/mutate/{}", secret.expose());
        assert!(
            HookPath::read(&own, "/mutate") == HookPath::Secret(secret) && Secret::generate() != Secret::generate()
        );
        assert!(HookPath::read(&own, "/validate") == HookPath::Foreign);
        let others = ["", "/mutate", "/gateway/mutate", "/mutate/admitd-mine", "/"];
        let expected = [HookPath::Absent, HookPath::Open, HookPath::Open, HookPath::Foreign, HookPath::Foreign];
        assert!(others.map(|path| HookPath::read(path, "/mutate")) == expected);
    }

    #[test]
    fn a_failed_call_is_quoted_without_its_secret() {
        let message =
            format!("Post \"https://admitd.admitd-system.svc/mutate/{}?timeout=10s\"", Secret::generate().expose());
        assert_eq!(redact(&message), "Post \"https://admitd.admitd-system.svc/mutate/SECRET?timeout=10s\"");
    }
}
