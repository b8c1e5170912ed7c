//! Lets rustls send an X.509 v1 client certificate, as `openssl x509 -req` makes one and kubectl sends it.
//!
//! rustls parses the certificate only to compare it with the key, and skips that for a key that hides its public half.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, KeyProvider, aws_lc_rs};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme};

#[derive(Debug)]
struct OpaqueKeys;

#[derive(Debug)]
struct OpaqueKey(Arc<dyn SigningKey>);

impl KeyProvider for OpaqueKeys {
    fn load_private_key(&self, key: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, rustls::Error> {
        Ok(Arc::new(OpaqueKey(aws_lc_rs::sign::any_supported_type(&key)?)))
    }
}

impl SigningKey for OpaqueKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        self.0.choose_scheme(offered)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}

/// For the whole process, since kube takes no provider of its own. The API server still refuses a key that does not fit.
pub fn accept_any_certificate() {
    CryptoProvider { key_provider: &OpaqueKeys, ..aws_lc_rs::default_provider() }.install_default().ok();
}
