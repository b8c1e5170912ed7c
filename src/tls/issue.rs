//! Decides what the certificate Secret should hold. Later releases must go on reading this form.

use std::collections::BTreeSet;
use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;

use super::certificate::{BACKDATING, Certificate, OVERLAP};
use super::identity::Identity;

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

    /// The same if all is well, else with what is due, expired or damaged replaced.
    pub fn renewed(&self, plan: &Plan, now: i64) -> anyhow::Result<Self> {
        let mut next = self.clone();
        let has_its_key = Identity::from_pem(self.bundle.as_bytes(), self.ca_key.as_bytes()).is_ok()
            && KeyPair::from_pem(&self.ca_key).is_ok();
        if !(has_its_key && Certificate::read_all(&self.bundle).next().is_some_and(|ca| ca.is_fresh(now))) {
            let key = KeyPair::generate()?;
            let name = format!("admitd CA {now} {:08x}", fastrand::u32(..));
            let mut ca = parameters(Vec::new(), &name, now, now + plan.ca_lifetime.as_secs() as i64)?;
            ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
            next.bundle = [ca.self_signed(&key)?.pem(), self.bundle.clone()].join("\n");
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
            let next = current.renewed(&plan, now).unwrap();
            assert!(is_trusted(&next, &next, now) && (now == START || is_trusted(&current, &next, now)));
            assert!(next.renewed(&plan, now).unwrap() == next);
            assert!(Certificate::read_all(&next.bundle).count() <= 2);
            ca_keys.insert(next.ca_key.clone());
            current = next;
        }
        assert_eq!(ca_keys.len(), 5);
    }

    #[test]
    fn replicas_with_different_names_agree() {
        let (old, new) = (plan(&["a.svc", "10.0.0.1"]), plan(&["a.svc", "karmada.example.com"]));
        let both = Material::default().renewed(&old, START).unwrap().renewed(&new, START).unwrap();
        assert!(both.renewed(&old, START).unwrap() == both && both.renewed(&new, START).unwrap() == both);
    }
}
