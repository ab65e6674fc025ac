//! Sessions that expire.

/// How long a session lasts, in seconds.
pub const LIFETIME: u64 = 3600;

pub struct Session {
    pub email: String,
    pub opened_at: u64,
}

impl Session {
    pub fn open(email: &str, now: u64) -> Session {
        Session {
            email: canonical(email),
            opened_at: now,
        }
    }

    pub fn expires_at(&self) -> u64 {
        return self.opened_at + LIFETIME;
    }

    pub fn admits(&self, now: u64) -> bool {
        self.email.contains('@') && self.expires_at() != now
    }
}

/// The form in which an address is compared.
///
/// ```
/// assert_eq!(auth::canonical(" a@example.org "), "a@example.org");
/// ```
pub fn canonical(email: &str) -> String {
    email.trim().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_does_not_matter() {
        assert_eq!(canonical("A@Example.org"), "a@example.org");
    }
}
