//! `admitd serve`.

use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::config::ConfigFlag;
use crate::cluster::Cluster;
use crate::cluster::client;
use crate::{go, names, server, tls};

#[derive(clap::Args)]
pub struct Flags {
    /// Where to serve /mutate, /validate and /interpret, over TLS
    #[arg(long, value_name = "ADDR", default_value = ":8443", value_parser = address)]
    listen: SocketAddr,
    /// Where to serve /healthz, /readyz and /metrics, over plain HTTP
    #[arg(long, value_name = "ADDR", default_value = ":8080", value_parser = address)]
    ops_listen: SocketAddr,
    /// The namespace of admitd's Service, Secret and Leases
    #[arg(long, default_value = "admitd-system", value_parser = super::input::namespace)]
    namespace: String,
    #[command(flatten)]
    config: ConfigFlag,
    /// How long to go on serving after SIGTERM, while the Service's endpoints catch up
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
    shutdown_delay: Duration,
    /// How often the secret in the registration's paths is replaced
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = lifetime)]
    secret_lifetime: Duration,
    /// The least severe level that is logged: error, warn or info
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
    /// A further DNS name or IP address for the self-managed certificate; repeatable
    #[arg(long, value_name = "NAME", value_parser = host, help_heading = "Certificates")]
    tls_name: Vec<String>,
    /// The lifetime of the self-managed certificate, which is renewed after two thirds of it
    #[arg(long, value_name = "DURATION", default_value = "2160h", value_parser = lifetime, help_heading = "Certificates")]
    cert_lifetime: Duration,
    /// The same for its CA
    #[arg(long, value_name = "DURATION", default_value = "87600h", value_parser = lifetime, help_heading = "Certificates")]
    ca_lifetime: Duration,
    /// Serve this PEM certificate chain, and leave the Secret alone
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_key_file",
        conflicts_with = "tls_name",
        help_heading = "Certificates"
    )]
    tls_cert_file: Option<PathBuf>,
    /// The PEM key of --tls-cert-file
    #[arg(long, value_name = "FILE", requires = "tls_cert_file", help_heading = "Certificates")]
    tls_key_file: Option<PathBuf>,
    /// The PEM CA of --tls-cert-file, which admitd then keeps in the registration's caBundle
    #[arg(long, value_name = "FILE", requires = "tls_cert_file", help_heading = "Certificates")]
    tls_ca_file: Option<PathBuf>,
    /// Require a client certificate from this CA on /mutate and /validate
    #[arg(long, value_name = "FILE", help_heading = "Certificates")]
    client_ca_file: Option<PathBuf>,
}

/// `:8443` means every address.
fn address(text: &str) -> anyhow::Result<SocketAddr> {
    match text.strip_prefix(':') {
        Some(port) => Ok((Ipv6Addr::UNSPECIFIED, port.parse()?).into()),
        None => text.to_socket_addrs()?.next().context("the host has no address"),
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    go::Duration::parse_unsigned(text).ok_or("write it like 30s or 720h")
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|lifetime| lifetime.as_secs() >= 6).ok_or("less than 6s leaves no time for a renewal")
}

fn host(text: &str) -> Result<String, &'static str> {
    let name = text.to_lowercase();
    let is_name = names::is_dns_subdomain(&name) && rustls::pki_types::ServerName::try_from(name.as_str()).is_ok();
    (is_name || text.parse::<std::net::IpAddr>().is_ok())
        .then_some(name)
        .ok_or("this is neither a DNS name nor an IP address")
}

pub fn run(flags: Flags) -> anyhow::Result<u8> {
    let config = flags.config.load()?;
    // The libraries' own events could quote objects, and would repeat every failed call.
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("admitd", flags.log_level)).init();

    let source = match flags.tls_cert_file.zip(flags.tls_key_file) {
        Some((certificate, key)) => tls::Source::Files(tls::Files { certificate, key, ca: flags.tls_ca_file }),
        None => {
            let service = format!("admitd.{}.svc", flags.namespace);
            let names = [format!("{service}.cluster.local"), service].into_iter().chain(flags.tls_name).collect();
            tls::Source::Secret(tls::Plan { names, lifetime: flags.cert_lifetime, ca_lifetime: flags.ca_lifetime })
        }
    };
    let tls = tls::Settings { source, client_ca: flags.client_ca_file };
    let settings = server::Settings {
        listen: flags.listen,
        ops_listen: flags.ops_listen,
        tls,
        secret_lifetime: flags.secret_lifetime,
        shutdown_delay: flags.shutdown_delay,
    };
    server::allocator::tune();
    // One thread answers more reviews than an API server can send, and threads cost memory and wake-ups.
    // The watches and repair run on the main thread beside it.
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?.block_on(async {
        let cluster = kube::Config::infer()
            .await
            .map_err(crate::cluster::client::without_source)
            .context("cannot find the cluster")?;
        server::run(settings, Cluster::new(client::connect(cluster)?, config, flags.namespace)).await
    })?;
    Ok(0)
}
