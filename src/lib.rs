//! admitd: a Kubernetes admission webhook, and the same rules as a command. The library exists for
//! the binary, its tests and its fuzz targets, and is no stable interface.

mod callers;
pub mod cli;
mod cluster;
pub mod config;
pub mod findings;
pub mod go;
pub mod json;
pub mod kinds;
mod metrics;
mod names;
pub mod offline;
pub mod pipeline;
mod quota;
mod repair;
mod reports;
mod retry;
pub mod review;
pub mod schema;
mod server;
mod text;
mod tls;
pub mod yaml;
