//! An object's health, as Karmada asks for it.

#[derive(Debug, PartialEq)]
pub enum Health {
    Healthy,
    /// With the reason.
    Unhealthy(String),
    /// With what is missing for a verdict.
    Unknown(&'static str),
}

impl Health {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Unhealthy(_) => "unhealthy",
            Self::Unknown(_) => "unknown",
        }
    }
}
