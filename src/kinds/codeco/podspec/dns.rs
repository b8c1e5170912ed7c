//! Name resolution, and the Pod's own host name.

use std::net::IpAddr;

use super::faults::VERSION_DEPENDENT;
use super::formats::{DNS_LABEL, DNS_SUBDOMAIN, Format, trimmed};
use super::{Faults, Pod, REJECTED};
use crate::findings::{Level, Report, Rule, Text};
use crate::json::Json;
use crate::names;

const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCHES: usize = 32;
/// Of all search domains, with a space between each two.
const MAX_SEARCH_BYTES: usize = 2_048;
const MAX_HOST_NAME_BYTES: usize = 64;

pub static DNS: Rule = Rule {
    id: "codeco-dns",
    level: Level::Deny,
    summary: "dnsPolicy, dnsConfig, a host alias, hostname or subdomain is invalid",
    why: REJECTED,
    remedy: "correct the name or address",
};

const ADDRESS: Format = Format {
    name: "an IP address",
    remedy: "write one address, without a port or a prefix length",
    is_valid: |address| without_leading_zeros(address).parse::<IpAddr>().is_ok(),
    mend: trimmed,
};

/// What releases from 1.36 on ask for.
const UNAMBIGUOUS_ADDRESS: Format = Format {
    name: "an unambiguous IP address",
    remedy: "write it without leading zeros, and an IPv4 address as IPv4",
    is_valid: |address| address.parse::<IpAddr>().is_ok_and(|parsed| parsed.to_canonical() == parsed),
    mend: without_leading_zeros,
};

const SEARCH_DOMAIN: Format = Format {
    name: "a search domain",
    remedy: "use lowercase letters, digits, '-', '_' and '.'",
    is_valid: |domain| {
        let name = domain.trim_suffix('.');
        domain == "." || (name.len() <= 253 && name.split('.').all(is_search_label))
    },
    mend: trimmed,
};

fn is_search_label(label: &str) -> bool {
    names::is_word_with_underscores(label.trim_prefix('_'))
}

fn without_leading_zeros(address: &str) -> String {
    let shortened = address.split_inclusive(['.', ':']).map(|part| {
        let digits = part.trim_end_matches(['.', ':']).len();
        let zeros = part.bytes().take_while(|byte| *byte == b'0').count();
        &part[zeros.min(digits.saturating_sub(1))..]
    });
    shortened.collect()
}

fn check_address<'a>(address: Json<'a>, faults: &mut Faults<'_, 'a>) {
    match (ADDRESS.is_valid)(address.text()) {
        true => faults.under(&VERSION_DEPENDENT).format(address, &UNAMBIGUOUS_ADDRESS),
        false => faults.format(address, &ADDRESS),
    }
}

pub fn check_policy<'a>(policy: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &DNS);
    faults.one_of(policy.non_empty(), &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    if policy.text() == "None" && pod.spec.at(&["dnsConfig", "nameservers"]).items().len() == 0 {
        faults.deny(policy, "leaves the Pod without a name server", "list one under dnsConfig.nameservers");
    }
}

pub fn check_config<'a>(config: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &DNS);
    let [servers, searches, options] = config.pick(["nameservers", "searches", "options"]);
    faults.at_most(servers, MAX_NAMESERVERS);
    servers.items().for_each(|server| check_address(server, faults));
    faults.at_most(searches, MAX_SEARCHES);
    searches.items().for_each(|domain| faults.format(domain, &SEARCH_DOMAIN));
    if searches.items().map(|domain| domain.text().len() + 1).sum::<usize>() > MAX_SEARCH_BYTES + 1 {
        faults.add(searches, || {
            Text::new(format!("are over {MAX_SEARCH_BYTES} characters in all"), "remove some".to_owned())
        });
    }
    options.items().for_each(|option| faults.require(option.get("name")));
}

pub fn check_host_aliases<'a>(aliases: Json<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &DNS);
    for [address, names] in aliases.items().map(|alias| alias.pick(["ip", "hostnames"])) {
        check_address(address, faults);
        names.items().for_each(|name| faults.format(name, &DNS_SUBDOMAIN));
    }
}

pub fn check_host_name<'a>(name: Json<'a>, report: &mut Report<'a>) {
    Faults::new(report, &DNS).format(name.non_empty(), &DNS_LABEL);
}

/// Releases before 1.35 drop it.
pub fn check_hostname_override<'a>(name: Json<'a>, pod: &Pod<'a>, report: &mut Report<'a>) {
    let faults = &mut Faults::new(report, &VERSION_DEPENDENT);
    faults.format(name, &DNS_SUBDOMAIN);
    if name.text().len() > MAX_HOST_NAME_BYTES {
        faults.deny(name, "is longer than 64 characters", "shorten it");
    }
    if pod.has_host_network || pod.spec.get("setHostnameAsFQDN").is_true() {
        faults.forbid(name, "beside hostNetwork or setHostnameAsFQDN");
    }
}
