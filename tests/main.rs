//! admitd's promises, each read back from a real kube-apiserver. One binary, so that it links once.

mod support;

mod audit;
mod certificates;
mod check_input;
mod check_output;
mod configuration;
mod corpus;
mod crd_field;
mod defaults;
mod differential;
mod faults;
mod hash_vectors;
mod hashes;
mod install;
mod intents;
mod interleavings;
mod karmada;
mod lifecycle;
mod limits;
mod memory;
mod never_trapped;
mod pod_validation;
mod pods;
mod podspec_messages;
mod properties;
mod recovery;
mod repair;
mod rules;
mod service_failure;
mod undecodable;
mod uniqueness;
mod visibility;
