//! The server's rules without the server: manifests or a live cluster in, a report out.

mod admit;
pub mod audit;
pub mod base;
pub mod batch;
mod candidate;
pub mod check;
mod client_key;
mod crds;
mod cross_check;
pub mod fix;
mod groups;
pub mod input;
mod inventory;
pub mod live;
mod location;
mod manifest;
pub mod origin;
mod outcome;
pub mod report;
pub mod repository;
pub mod source;

pub use admit::Validation;
pub use crds::Crds;
pub use outcome::{Diagnostic, Outcome, Subject};
