//! The volume sources that name a storage system.

use std::sync::LazyLock;

use regex::Regex;

use super::super::Faults;
use super::super::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, RELATIVE_PATH, trimmed};
use crate::json::Json;
use crate::names;

const BYTE: std::ops::RangeInclusive<i64> = 0..=255;

const CSI_DRIVER: Format = Format {
    name: "a CSI driver's name",
    remedy: "use at most 63 letters, digits, '-' and '.'",
    is_valid: |name| name.len() <= 63 && names::is_dns_subdomain(&name.to_lowercase()),
    mend: DNS_SUBDOMAIN.mend,
};

const ABSOLUTE_PATH: Format = Format {
    name: "an absolute path",
    remedy: "start it with '/'",
    is_valid: |path| path.starts_with('/'),
    mend: |path| format!("/{path}"),
};

const ISCSI_NAME: Format = Format {
    name: "an iSCSI name",
    remedy: "write it as in iqn.2001-04.com.example:disk, or as eui. with 16 digits or naa. with 32",
    is_valid: |name| {
        static FORMS: LazyLock<Regex> = LazyLock::new(|| {
            let qualified = r"(?:iqn(?s:.*))?iqn\.[0-9]{4}-[0-9]{2}\.[-.0-9A-Za-z]+:[^,;*&$|\t\n\f\r ]+";
            Regex::new(&format!("^(?:{qualified}|eui.[0-9A-Za-z]{{16}}|naa.[0-9A-Za-z]{{32}})$"))
                .expect("a valid pattern")
        });
        FORMS.is_match(name)
    },
    mend: trimmed,
};

const ADDRESSES: Format = Format {
    name: "a list of host:port pairs",
    remedy: "write it as in registry-1:7861,registry-2:7861",
    is_valid: |list| list.split(',').all(is_host_and_port),
    mend: trimmed,
};

fn is_host_and_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| {
        let in_brackets = host.strip_circumfix('[', ']');
        !port.contains(['[', ']'])
            && in_brackets.map_or(!host.contains([':', '[', ']']), |inner| !inner.contains(['[', ']']))
    })
}

fn required_keys(source: &str) -> &'static [&'static str] {
    match source {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "gitRepo" => &["repository"],
        "glusterfs" => &["endpoints", "path"],
        "iscsi" => &["targetPortal"],
        "nfs" => &["server"],
        "photonPersistentDisk" => &["pdID"],
        "quobyte" => &["volume"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

pub fn check<'a>(key: &str, source: Json<'a>, volume_name: Json<'a>, faults: &mut Faults<'_, 'a>) {
    required_keys(key).iter().for_each(|required| faults.require(source.get(required)));
    match key {
        "awsElasticBlockStore" | "gcePersistentDisk" => faults.within(source.get("partition"), BYTE),
        "azureDisk" => check_azure_disk(source, faults),
        "cinder" => check_secret_name(source, faults),
        "csi" => check_csi(source, faults),
        "fc" => check_fibre_channel(source, faults),
        "flexVolume" => check_flex_options(source.get("options"), faults),
        "flocker" => check_flocker(source, faults),
        "gitRepo" => faults.format(source.get("directory"), &RELATIVE_PATH),
        "iscsi" => check_iscsi(source, volume_name, faults),
        "nfs" => faults.format(source.get("path"), &ABSOLUTE_PATH),
        "quobyte" => check_quobyte(source, faults),
        "storageos" => check_storageos(source, faults),
        _ => {}
    }
}

fn check_secret_name<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    if let Some(secret) = source.get("secretRef").present() {
        faults.require(secret.get("name"));
    }
}

fn check_azure_disk<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [uri, caching, kind] = source.pick(["diskURI", "cachingMode", "kind"]);
    faults.one_of(caching.present(), &["None", "ReadOnly", "ReadWrite"]);
    faults.one_of(kind.present(), &["Shared", "Dedicated", "Managed"]);
    let start = if kind.text() == "Managed" { "/subscriptions/" } else { "https://" };
    if !uri.text().starts_with(start) {
        faults.deny(
            uri,
            "does not suit the disk's kind",
            "start it with /subscriptions/ for kind Managed, and else with https://",
        );
    }
}

fn check_csi<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    faults.format(source.get("driver"), &CSI_DRIVER);
    faults.format(source.get("nodePublishSecretRef").present().map(|secret| secret.get("name")), &DNS_SUBDOMAIN);
}

fn check_fibre_channel<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [targets, identifiers, lun] = source.pick(["targetWWNs", "wwids", "lun"]);
    let has_targets = targets.items().len() > 0;
    if has_targets == (identifiers.items().len() > 0) {
        faults.deny(source, "needs either targetWWNs or wwids", "set exactly one of them");
    } else if has_targets {
        faults.require(lun);
        faults.within(lun, BYTE);
    }
}

fn check_flex_options<'a>(options: Json<'a>, faults: &mut Faults<'_, 'a>) {
    for (key, option) in options.entries() {
        let domain = key.split('/').next().unwrap_or_default().to_lowercase();
        if ["kubernetes.io", "k8s.io"].iter().any(|reserved| names::is_in_domain(&domain, reserved)) {
            faults.deny(
                option,
                "is under a key that Kubernetes reserves",
                "use a key outside kubernetes.io and k8s.io",
            );
        }
    }
}

fn check_flocker<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [name, uuid] = source.pick(["datasetName", "datasetUUID"]);
    if name.text().is_empty() == uuid.text().is_empty() {
        faults.deny(source, "needs either datasetName or datasetUUID", "set exactly one of them");
    } else if name.text().contains('/') {
        faults.deny(name, "contains '/'", "write the dataset's name alone");
    }
}

fn check_iscsi<'a>(source: Json<'a>, volume_name: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [target, initiator, lun, discovery, session] =
        source.pick(["iqn", "initiatorName", "lun", "chapAuthDiscovery", "chapAuthSession"]);
    faults.format(target, &ISCSI_NAME);
    faults.format(initiator.present(), &ISCSI_NAME);
    faults.within(lun, BYTE);
    if !initiator.is_absent() && volume_name.text().len() + source.get("targetPortal").text().len() > 63 {
        faults.deny(
            volume_name,
            "and targetPortal are over 63 characters together",
            "shorten the name, or remove initiatorName",
        );
    }
    if discovery.is_true() || session.is_true() {
        faults.require(source.get("secretRef"));
    }
}

fn check_quobyte<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    let [registry, tenant] = source.pick(["registry", "tenant"]);
    faults.format(registry, &ADDRESSES);
    if tenant.text().len() > 64 {
        faults.deny(tenant, "is longer than 64 characters", "use the tenant's UUID");
    }
}

fn check_storageos<'a>(source: Json<'a>, faults: &mut Faults<'_, 'a>) {
    faults.format(source.get("volumeName"), &DNS_LABEL);
    faults.format(source.get("volumeNamespace").non_empty(), &DNS_LABEL);
    check_secret_name(source, faults);
}
