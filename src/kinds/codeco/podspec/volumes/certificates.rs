//! Projected trust bundles and Pod certificates, which releases before 1.37 drop.

use super::super::formats::{DNS_SUBDOMAIN, FILE_PATH, Format, trimmed};
use super::super::{Faults, selectors};
use crate::json::Json;
use crate::names;

const KEY_TYPES: [&str; 6] = ["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"];
const CERTIFICATE_PATHS: [&str; 3] = ["credentialBundlePath", "keyPath", "certificateChainPath"];
const HOUR: i64 = 3_600;

const SIGNER: Format = Format {
    name: "a signer's name",
    remedy: "write a domain and a path, as in example.com/signer",
    is_valid: |name| {
        name.len() <= 571
            && name.split_once('/').is_some_and(|(domain, path)| {
                domain.len() <= 253
                    && domain.contains('.')
                    && domain.split('.').all(names::is_dns_label)
                    && path.split('.').all(names::is_dns_subdomain)
            })
    },
    mend: trimmed,
};

/// The name of a bundle with a signer starts with that signer, in which `:` stands for `/`.
const BUNDLE_NAME: Format = Format {
    is_valid: |name| match name.rsplit_once(':') {
        Some((signer, rest)) => !signer.is_empty() && !signer.contains('/') && names::is_dns_subdomain(rest),
        None => names::is_dns_subdomain(name),
    },
    ..DNS_SUBDOMAIN
};

/// `other_paths` are those of the volume's other files.
pub fn check<'a>(sources: Json<'a>, other_paths: &[Json<'a>], faults: &mut Faults<'_, 'a>) {
    let mut paths = Vec::new();
    for source in sources.items() {
        let [bundle, certificate] = source.pick(["clusterTrustBundle", "podCertificate"]);
        if bundle.is_map() {
            check_bundle(bundle, faults);
            paths.push(bundle.get("path"));
        }
        if certificate.is_map() {
            check_certificate(certificate, faults);
            paths.extend(certificate.pick(CERTIFICATE_PATHS).into_iter().filter_map(Json::non_empty));
        }
        if source.entries().filter(|(_, projection)| projection.is_map()).count() > 1 {
            faults.forbid(bundle.present().or(certificate.present()), "beside another source");
        }
    }
    paths.iter().for_each(|path| faults.format(*path, &FILE_PATH));
    faults.unique_beside(&paths, other_paths, "file");
}

fn check_bundle<'a>(bundle: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [name, signer, selector] = bundle.pick(["name", "signerName", "labelSelector"]);
    faults.exactly_one_of(bundle, &["name", "signerName"], &["labelSelector", "optional", "path"]);
    faults.format(name.present(), &BUNDLE_NAME);
    faults.format(signer.present(), &SIGNER);
    match name.is_absent() {
        true => selectors::check(selector, faults),
        false => faults.forbid(selector, "beside name"),
    }
}

fn check_certificate<'a>(certificate: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [signer, key_type, lifetime, annotations] =
        certificate.pick(["signerName", "keyType", "maxExpirationSeconds", "userAnnotations"]);
    faults.format(signer, &SIGNER);
    faults.one_of(key_type, &KEY_TYPES);
    let domain = signer.text().split('/').next().unwrap_or_default();
    let days = if names::is_in_domain(domain, "kubernetes.io") { 1 } else { 91 };
    faults.within(lifetime.present(), HOUR..=days * 24 * HOUR);
    if certificate.pick(CERTIFICATE_PATHS).iter().all(|path| path.non_empty().is_none()) {
        faults.deny(certificate, "names no file", "add credentialBundlePath, keyPath or certificateChainPath");
    }
    for (_, value) in annotations.entries().filter(|(key, _)| !key.contains('/') || !names::is_annotation_key(key)) {
        faults.deny(value, "is under a key without a domain", "write the key as in example.com/name");
    }
}
