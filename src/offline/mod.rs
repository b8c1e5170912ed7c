//! The server's rules without the server: manifests or a live cluster in, a report out.

mod admit;
pub mod audit;
pub mod check;
mod crds;
pub mod input;
mod inventory;
mod manifest;
mod outcome;
pub mod report;

pub use admit::Validation;
pub use crds::Crds;
pub use outcome::{Diagnostic, Location, Outcome, Subject};
