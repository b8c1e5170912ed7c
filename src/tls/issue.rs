//! Decides what the certificate Secret should hold. Later releases must go on reading this form.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use time::OffsetDateTime;
use x509_parser::extensions::GeneralName;

use super::identity::Identity;

/// Certificates start this long ago, for API servers whose clock is behind.
const BACKDATING: i64 = 3_600;
/// How long an old CA stays trusted beside its successor, for replicas that lag.
const OVERLAP: i64 = 3_600;

#[derive(Clone)]
pub struct Plan {
    pub names: Vec<String>,
    pub lifetime: Duration,
    pub ca_lifetime: Duration,
}

/// The Secret's four keys, in PEM.
#[derive(Clone, Default, PartialEq)]
pub struct Material {
    /// `ca.crt`: the signing CA, then earlier ones that are still trusted.
    pub bundle: String,
    /// `ca.key`
    pub ca_key: String,
    /// `tls.crt`
    pub certificate: String,
    /// `tls.key`
    pub key: String,
}

struct Certificate {
    der: CertificateDer<'static>,
    issued: i64,
    expiry: i64,
    names: BTreeSet<String>,
}

impl Certificate {
    fn read_all(pem: &str) -> impl Iterator<Item = Self> {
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
    fn is_fresh(&self, now: i64) -> bool {
        now < self.issued + (self.expiry - self.issued) * 2 / 3
    }

    fn pem(&self) -> String {
        let encoded = BASE64_STANDARD.encode(&self.der);
        let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
    }
}

fn parameters(names: Vec<String>, common_name: &str, now: i64, expiry: i64) -> anyhow::Result<CertificateParams> {
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.not_before = OffsetDateTime::from_unix_timestamp(now - BACKDATING)?;
    parameters.not_after = OffsetDateTime::from_unix_timestamp(expiry)?;
    Ok(parameters)
}

impl Material {
    pub fn identity(&self) -> anyhow::Result<Identity> {
        Identity::from_pem(self.certificate.as_bytes(), self.key.as_bytes())
    }

    /// The same if all is well, else with what is due, expired or damaged replaced. `last_bundle` is
    /// what replicas may still depend on, should the Secret have lost it.
    pub fn renewed(&self, plan: &Plan, last_bundle: &str, now: i64) -> anyhow::Result<Self> {
        let mut next = self.clone();
        let has_its_key = Identity::from_pem(self.bundle.as_bytes(), self.ca_key.as_bytes()).is_ok()
            && KeyPair::from_pem(&self.ca_key).is_ok();
        if !(has_its_key && Certificate::read_all(&self.bundle).next().is_some_and(|ca| ca.is_fresh(now))) {
            let key = KeyPair::generate()?;
            let name = format!("admitd CA {now} {:08x}", fastrand::u32(..));
            let mut ca = parameters(Vec::new(), &name, now, now + plan.ca_lifetime.as_secs() as i64)?;
            ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
            next.bundle = [ca.self_signed(&key)?.pem(), last_bundle.into(), self.bundle.clone()].join("\n");
            next.ca_key = key.serialize_pem();
        }

        let mut trusted: Vec<_> = Certificate::read_all(&next.bundle).collect();
        let ca = trusted.remove(0);
        let mut seen = BTreeSet::from([ca.der.to_vec()]);
        trusted.retain(|old| now <= old.expiry && now < ca.issued + OVERLAP && seen.insert(old.der.to_vec()));
        next.bundle = [&ca].into_iter().chain(&trusted).map(Certificate::pem).collect();

        let leaf = Certificate::read_all(&self.certificate).next().filter(|leaf| leaf.is_fresh(now));
        let serves =
            |identity: Identity| plan.names.iter().all(|name| identity.verify(ca.pem().as_bytes(), name, now).is_ok());
        if leaf.is_none() || !self.identity().is_ok_and(serves) {
            // Names are only added until the next renewal, or replicas with different settings would fight.
            let names: BTreeSet<_> =
                leaf.into_iter().flat_map(|leaf| leaf.names).chain(plan.names.iter().cloned()).collect();
            let (key, expiry) = (KeyPair::generate()?, ca.expiry.min(now + plan.lifetime.as_secs() as i64));
            let mut leaf = parameters(names.into_iter().collect(), "admitd", now, expiry)?;
            leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
            leaf.use_authority_key_identifier_extension = true;
            next.certificate =
                leaf.signed_by(&key, &Issuer::from_ca_cert_der(&ca.der, KeyPair::from_pem(&next.ca_key)?)?)?.pem();
            next.key = key.serialize_pem();
        }
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400;
    const START: i64 = 1_800_000_000;

    fn plan(names: &[&str]) -> Plan {
        let days = |count: u64| Duration::from_secs(count * DAY as u64);
        Plan { names: names.iter().map(|name| name.to_string()).collect(), lifetime: days(90), ca_lifetime: days(300) }
    }

    fn is_trusted(leaf: &Material, bundle: &Material, now: i64) -> bool {
        leaf.identity().unwrap().verify(bundle.bundle.as_bytes(), "a.svc", now).is_ok()
    }

    #[test]
    fn through_the_years_a_lagging_leaf_stays_trusted_and_a_renewal_settles() {
        let (plan, mut current, mut ca_keys) = (plan(&["a.svc"]), Material::default(), BTreeSet::new());
        for now in (0..200).map(|step| START + step * 5 * DAY) {
            let next = current.renewed(&plan, "", now).unwrap();
            assert!(is_trusted(&next, &next, now) && (now == START || is_trusted(&current, &next, now)));
            assert!(next.renewed(&plan, "", now).unwrap() == next);
            assert!(Certificate::read_all(&next.bundle).count() <= 2);
            ca_keys.insert(next.ca_key.clone());
            current = next;
        }
        assert_eq!(ca_keys.len(), 5);
    }

    #[test]
    fn a_lost_secret_keeps_the_served_leaf_trusted_for_the_overlap_only() {
        let plan = plan(&["a.svc"]);
        let served = Material::default().renewed(&plan, "", START).unwrap();
        let next = Material::default().renewed(&plan, &served.bundle, START).unwrap();
        assert!(is_trusted(&served, &next, START));
        assert!(!is_trusted(&served, &next.renewed(&plan, &next.bundle, START + OVERLAP).unwrap(), START + OVERLAP));
    }

    #[test]
    fn replicas_with_different_names_agree() {
        let (old, new) = (plan(&["a.svc", "10.0.0.1"]), plan(&["a.svc", "karmada.example.com"]));
        let both = Material::default().renewed(&old, "", START).unwrap().renewed(&new, "", START).unwrap();
        assert!(both.renewed(&old, "", START).unwrap() == both && both.renewed(&new, "", START).unwrap() == both);
    }
}
