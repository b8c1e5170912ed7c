//! A KPIProfile's rules. The endpoint is only ever parsed, never dialled.

use super::ProfileCheck;
use crate::findings::{Level, Rule, Text};
use crate::go::is_http_url;
use crate::json::Shape;
use crate::kinds::{Check, Scope};
use crate::text;

pub static ENDPOINT: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-endpoint",
        level: Level::Deny,
        summary: "An external profile's endpoint is not an absolute http(s) URL",
        why: "The profile counts as resolved, yet every reading is -1, which meets any target that is minimised.",
        remedy: "write a URL such as http://prometheus.monitoring:9090/api/v1/query",
    },
    scopes: &[Scope::Spec],
    run: |profile, report| {
        let is_text = |endpoint: &crate::json::Json<'_>| matches!(endpoint.shape(), Shape::String(_) | Shape::Null);
        if let Some(endpoint) =
            profile.queried_endpoint().filter(|endpoint| is_text(endpoint) && !is_http_url(endpoint.text()))
        {
            let remedy = || Some(endpoint.text().trim()).filter(|trimmed| is_http_url(trimmed)).map(text::did_you_mean);
            report.add(endpoint, || Text::new("is not an absolute http(s) URL", remedy()));
        }
    },
};

pub static UNRESOLVABLE: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-unresolvable",
        level: Level::Warn,
        summary: "A profile is not built in, and lacks a query or an endpoint",
        why: "The planner leaves it unresolved, and its Intents stall. If it is in the planner's queries file, list it under `ido.builtInProfiles`.",
        remedy: "set query and props.endpoint, or its Intents stall",
    },
    scopes: &[Scope::Spec],
    run: |profile, report| {
        if !profile.is_built_in && profile.query.text().is_empty() {
            report.add(profile.query, || "is needed for a profile that is not built in");
        }
        if !profile.is_built_in && profile.endpoint.is_none() {
            report.add(
                profile.spec.at(&["props", "endpoint"]),
                || "must give an endpoint for a profile that is not built in",
            );
        }
    },
};

pub static IGNORED_QUERY: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-ignored-query",
        level: Level::Warn,
        summary: "A built-in profile has its own query or endpoint",
        why: "The planner's queries file takes their place, in silence.",
        remedy: "remove it, or give the profile another name",
    },
    scopes: &[Scope::Spec],
    run: |profile, report| {
        for field in [profile.query]
            .into_iter()
            .chain(profile.endpoint)
            .filter(|field| profile.is_built_in && !field.text().is_empty())
        {
            report.add(field, || "is ignored, since this profile is built in");
        }
    },
};

pub static DIRECTION: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-minimized",
        level: Level::Warn,
        summary: "A throughput or availability profile is minimised",
        why: "Since IDO 0.4.0 `minimize` defaults to true for every type, so less counts as better.",
        remedy: "set minimize: false",
    },
    scopes: &[Scope::Spec],
    run: |profile, report| {
        let [kind, minimize] = profile.spec.pick(["type", "minimize"]);
        if matches!(kind.text(), "throughput" | "availability") && minimize.as_bool() == Some(true) {
            report.add(minimize, || format!("makes lower {} count as better", kind.text()));
        }
    },
};

pub static ENDPOINT_PATH: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-endpoint-path",
        level: Level::Warn,
        summary: "An endpoint has a query or fragment, or does not end in /api/v1/query",
        why: "The planner appends `?query=` and adds no path, so the readings are usually -1.",
        remedy: "end the URL in /api/v1/query, with no ? or #",
    },
    scopes: &[Scope::Spec],
    run: |profile, report| {
        let is_doubtful = |url: &str| is_http_url(url) && (url.contains(['?', '#']) || !url.ends_with("/api/v1/query"));
        if let Some(endpoint) = profile.queried_endpoint().filter(|endpoint| is_doubtful(endpoint.text())) {
            report.add(endpoint, || "is not a plain Prometheus query endpoint");
        }
    },
};

pub static PLACEHOLDER: ProfileCheck = Check {
    rule: Rule {
        id: "kpi-query-placeholder",
        level: Level::Warn,
        summary: "An external query contains %s",
        why: "The planner fills in only its built-in queries, and sends this one as it is.",
        remedy: "write the namespace and workload into the query",
    },
    scopes: &[Scope::Spec],
    run: |profile, report| {
        if !profile.is_built_in && profile.query.text().contains("%s") {
            report.add(profile.query, || "has a %s that will not be filled in");
        }
    },
};
