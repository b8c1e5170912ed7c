//! A certificate chain with its key, and who trusts it.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Context;
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;

pub static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::aws_lc_rs::default_provider()));

#[derive(Clone)]
pub struct Identity {
    pub certified: Arc<CertifiedKey>,
    /// In Unix seconds.
    pub expiry: i64,
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.certified.cert == other.certified.cert
    }
}

pub fn roots(bundle: &[u8]) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle).map_while(Result::ok));
    roots.into()
}

impl Identity {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> anyhow::Result<Self> {
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().context("the certificate is not PEM")?;
        let (_, leaf) = x509_parser::parse_x509_certificate(chain.first().context("there is no certificate")?)
            .context("the certificate is damaged")?;
        let expiry = leaf.validity().not_after.timestamp();
        // The parser's own message could quote the key.
        let key = PrivateKeyDer::from_pem_slice(key).ok().context("there is no private key in PEM form")?;
        let certified = CertifiedKey::from_der(chain, key, &PROVIDER).context("the key is not the certificate's")?;
        Ok(Self { certified: certified.into(), expiry })
    }

    /// Checks it as a client would that trusts `bundle` and asks for `host`, at a Unix time.
    pub fn verify(&self, bundle: &[u8], host: &str, at: i64) -> anyhow::Result<()> {
        let verifier = WebPkiServerVerifier::builder_with_provider(roots(bundle), PROVIDER.clone())
            .build()
            .ok()
            .context("its caBundle is empty")?;
        let (leaf, intermediates) = self.certified.cert.split_first().context("there is no certificate")?;
        let at = UnixTime::since_unix_epoch(Duration::from_secs(at.unsigned_abs()));
        // Go also accepts a certificate that is itself in the bundle, as a self-signed one is.
        let is_pinned = || {
            CertificateDer::pem_slice_iter(bundle).map_while(Result::ok).any(|root| root == *leaf)
                && at.as_secs() as i64 <= self.expiry
        };
        match verifier.verify_server_cert(leaf, intermediates, &ServerName::try_from(host)?, &[], at) {
            Err(error) if !is_pinned() => Err(error.into()),
            _ => Ok(()),
        }
    }
}

pub fn now() -> i64 {
    UnixTime::now().as_secs() as i64
}
