//! The forms that names, keys and paths must have.

use crate::findings::Text;
use crate::{names, text};

pub struct Format {
    /// Ends the sentence "… is not".
    pub name: &'static str,
    pub remedy: &'static str,
    pub is_valid: fn(&str) -> bool,
    /// What may have been meant. It is offered if it is valid.
    pub mend: fn(&str) -> String,
}

impl Format {
    pub fn complaint(&self, value: &str) -> Text {
        let candidates = [value.trim().to_owned(), value.to_lowercase(), (self.mend)(value)];
        let meant = candidates.iter().find(|candidate| !candidate.is_empty() && (self.is_valid)(candidate));
        Text::new(format!("is not {}", self.name), meant.map_or(self.remedy.into(), |meant| text::did_you_mean(meant)))
    }
}

pub fn trimmed(value: &str) -> String {
    value.trim().into()
}

pub const DNS_LABEL: Format = Format {
    name: "a DNS label",
    remedy: "use at most 63 lowercase letters, digits and '-'",
    is_valid: names::is_dns_label,
    mend: names::dashed,
};

pub const DNS_SUBDOMAIN: Format = Format {
    name: "a DNS subdomain",
    remedy: "use at most 253 lowercase letters, digits, '-' and '.'",
    is_valid: names::is_dns_subdomain,
    mend: |value| Vec::from_iter(value.trim_matches('.').split('.').map(names::dashed)).join("."),
};

pub const PORT_NAME: Format = Format {
    name: "a port name",
    remedy: "use at most 15 lowercase letters, digits and single '-', with at least one letter",
    is_valid: names::is_port_name,
    mend: names::dashed,
};

pub const LABEL_KEY: Format = Format {
    name: "a qualified name",
    remedy: "use at most 63 letters, digits, '-', '_' and '.', after an optional DNS prefix and '/'",
    is_valid: names::is_qualified_name,
    mend: trimmed,
};

pub const LABEL_VALUE: Format = Format {
    name: "a label value",
    remedy: "use at most 63 letters, digits, '-', '_' and '.', with a letter or digit first and last",
    is_valid: |value| value.is_empty() || names::is_label_value(value),
    mend: trimmed,
};

pub const PATH_WITHOUT_BACKSTEPS: Format = Format {
    name: "a path without '..'",
    remedy: "write the path without '..'",
    is_valid: |path| !path.is_empty() && !has_backstep(path),
    mend: trimmed,
};

pub const RELATIVE_PATH: Format = Format {
    name: "a relative path without '..'",
    remedy: "write a path that neither starts with '/' nor contains '..'",
    is_valid: |path| !path.starts_with('/') && !has_backstep(path),
    mend: |path| path.trim_start_matches('/').into(),
};

/// Of a file that kubelet writes into a volume, where names that start with `..` are its own.
pub const FILE_PATH: Format = Format {
    is_valid: |path| !path.is_empty() && !path.starts_with("..") && (RELATIVE_PATH.is_valid)(path),
    ..RELATIVE_PATH
};

fn has_backstep(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}
