//! What the tests share.

mod clusters;
mod commands;
pub mod folder;
pub mod gate;
pub mod generate;
pub mod latch;
mod load;
pub mod podspecs;
pub mod proxy;
mod stored;
mod verdicts;

pub use clusters::*;
pub use commands::*;
pub use load::*;
pub use serde_json::{Value, json};
pub use stored::*;
pub use verdicts::*;
pub use xtask::client::{Reply, collection_of, path_of};
pub use xtask::cluster::*;
pub use xtask::objects::*;
pub use xtask::process::Ran;
pub use xtask::replica::{Options, Replica};
pub use xtask::stop::Stop;
pub use xtask::{at_once, fixtures, repository, wait_for, wait_until};

pub const BINARY: &str = env!("CARGO_BIN_EXE_admitd");
pub const SERVICES: &str = "/spec/codecoapp-msspec";
pub const CRD_FIELD: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/appMetrics/properties/serviceMetrics/items/properties/avgServiceFailure";
