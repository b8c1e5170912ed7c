//! The wire: an AdmissionReview in, a verdict and a JSON Patch out. And the same for Karmada.

mod body;
mod interpret;
mod reply;
mod request;

pub use body::{Annotations, HEAD_BYTES, namespace, parse};
pub use interpret::interpret;
pub use reply::{Decision, Refusal, Verdict};
pub use request::{Malformed, Operation, Request, Summary};
