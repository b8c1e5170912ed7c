//! What admitd needs to know of one X.509 certificate.

use std::collections::BTreeSet;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::extensions::GeneralName;

/// Certificates start this long ago, for API servers whose clock is behind.
pub const BACKDATING: i64 = 3_600;
/// How long an old CA stays trusted beside its successor, for replicas that lag.
pub const OVERLAP: i64 = 3_600;

#[derive(Clone, PartialEq)]
pub struct Certificate {
    pub der: CertificateDer<'static>,
    pub issued: i64,
    pub expiry: i64,
    pub names: BTreeSet<String>,
}

impl Certificate {
    pub fn read_all(pem: &str) -> impl Iterator<Item = Self> {
        CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).filter_map(|der| {
            let (_, parsed) = x509_parser::parse_x509_certificate(&der).ok()?;
            let alternatives = parsed.subject_alternative_name().ok()?.map(|extension| &extension.value.general_names);
            let names = alternatives.into_iter().flatten().filter_map(|name| match name {
                GeneralName::DNSName(name) => Some(name.to_string()),
                GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(*bytes)
                    .map(IpAddr::from)
                    .or(<[u8; 16]>::try_from(*bytes).map(IpAddr::from))
                    .ok()
                    .map(|address| address.to_string()),
                _ => None,
            });
            let (issued, expiry) =
                (parsed.validity().not_before.timestamp() + BACKDATING, parsed.validity().not_after.timestamp());
            Some(Self { names: names.collect(), issued, expiry, der })
        })
    }

    /// Renewing after two thirds leaves a third for every replica to follow.
    pub fn is_fresh(&self, now: i64) -> bool {
        now < self.issued + (self.expiry - self.issued) * 2 / 3
    }

    pub fn pem(&self) -> String {
        let encoded = BASE64_STANDARD.encode(&self.der);
        let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
    }
}
