//! URLs as Go's `net/url` parses them. It mends nothing, unlike a browser.

use std::net::Ipv6Addr;

/// Whether Go's HTTP client can send a request to it.
pub fn is_http_url(text: &str) -> bool {
    let (before_fragment, fragment) = text.split_once('#').unwrap_or((text, ""));
    let before_query = before_fragment.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = before_query.split_once("://") else { return false };
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        && !before_fragment.contains(|character: char| character.is_ascii_control())
        && [user, path, fragment].into_iter().all(has_whole_escapes)
        && user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&byte))
        && is_address(address)
}

fn has_whole_escapes(part: &str) -> bool {
    part.split('%').skip(1).all(|escape| escape.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn is_address(address: &str) -> bool {
    let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, ""));
    let is_port = port.is_empty() || (!port.starts_with('+') && port.parse::<u16>().is_ok());
    let is_host = match host.strip_circumfix('[', ']') {
        Some(literal) => {
            literal.split("%25").next().is_some_and(|without_zone| without_zone.parse::<Ipv6Addr>().is_ok())
        }
        None => {
            !host.is_empty()
                && host.chars().all(|character| character.is_alphanumeric() || "-._~!$&'()*+,;=".contains(character))
        }
    };
    is_port && is_host
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_go_takes_passes() {
        for url in [
            "HTTP://a",
            "https://u:p%40@a.b:9090/c d?e=%zz#f",
            "http://[::1]:80/",
            "http://[fe80::1%25eth0]",
            "http://a:",
        ] {
            assert!(is_http_url(url), "{url}");
        }
    }

    #[test]
    fn what_go_refuses_or_cannot_dial_does_not() {
        let refused = [
            "http://a/b\n",
            "http://a/\tb",
            "http://a/%zz",
            "http://a/%4",
            "http://a#%",
            "http://a b/",
            "http://a:80 ",
            " http://a",
            "http://a\\b",
            "http://u v@a",
        ];
        for url in refused.into_iter().chain(["a:9090/b", "http:///a", "ftp://a", "http://a:65536", ""]) {
            assert!(!is_http_url(url), "{url}");
        }
    }
}
