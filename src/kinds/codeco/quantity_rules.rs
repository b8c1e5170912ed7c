//! Rules about the quantities in podspecs.

use foldhash::HashMap;

use super::AppCheck;
use super::view::App;
use crate::findings::{Level, Rule};
use crate::go::{Quantity, QuantityError};
use crate::json::{Json, Shape};
use crate::kinds::{Check, Scope};
use crate::text;

/// Where a podspec holds quantities, besides its containers.
const POD_QUANTITIES: [&[&str]; 2] = [&["resources", "*", "*"], &["overhead", "*"]];
const VOLUME_QUANTITIES: [&[&str]; 4] = [
    &["emptyDir", "sizeLimit"],
    &["ephemeral", "volumeClaimTemplate", "spec", "resources", "*", "storage"],
    &["downwardAPI", "items", "*", "resourceFieldRef", "divisor"],
    &["projected", "sources", "*", "downwardAPI", "items", "*", "resourceFieldRef", "divisor"],
];

/// Visits every quantity with whether it is negative.
fn each_quantity<'a>(app: &App<'a, '_>, mut visit: impl FnMut(Json<'a>, Result<bool, QuantityError>)) {
    let visit = &mut |field| {
        with_quantity(field, |parsed| visit(field, parsed.map(|quantity| quantity.is_negative())));
    };
    for container in &app.containers {
        container.resources.each(&["*", "*"], visit);
        container.env.each(&["*", "valueFrom", "resourceFieldRef", "divisor"], visit);
    }
    for podspec in app.services.iter().map(|service| service.podspec) {
        POD_QUANTITIES.iter().for_each(|keys| podspec.each(keys, visit));
        podspec
            .get("volumes")
            .items()
            .for_each(|volume| VOLUME_QUANTITIES.iter().for_each(|keys| volume.each(keys, visit)));
    }
}

pub static UNPARSABLE: AppCheck = Check {
    rule: Rule {
        id: "codeco-quantity",
        level: Level::Deny,
        summary: "A quantity in a podspec is unparsable",
        why: "One that Go cannot parse, such as `1e1.5`, passes the CRD and keeps ACM from listing any app.",
        remedy: "use a quantity such as 500m or 2Gi",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        each_quantity(app, |field, parsed| {
            if let Err(error) = parsed {
                report.add(field, || error.to_string());
            }
        });
    },
};

pub static NEGATIVE: AppCheck = Check {
    rule: Rule {
        id: "codeco-negative-quantity",
        level: Level::Deny,
        summary: "A quantity in a podspec is negative",
        why: "The API server rejects the Pod.",
        remedy: "use a quantity of 0 or more",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        each_quantity(app, |field, is_negative| {
            if is_negative == Ok(true) {
                report.add(field, || "is negative");
            }
        });
    },
};

/// `None` for a list or map, such as `resources.claims`.
fn with_quantity<T>(field: Json<'_>, read: impl FnOnce(Result<Quantity<'_>, QuantityError>) -> T) -> Option<T> {
    match field.shape() {
        Shape::String(text) => Some(read(Quantity::parse(text))),
        Shape::Number(number) => Some(number.with_text(|text| read(Quantity::parse(text)))),
        _ => None,
    }
}

pub static REQUEST_OVER_LIMIT: AppCheck = Check {
    rule: Rule {
        id: "codeco-request-over-limit",
        level: Level::Deny,
        summary: "A resource request exceeds its limit",
        why: "The API server rejects the Pod.",
        remedy: "lower the request or raise the limit",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let of_pods = app.services.iter().map(|service| service.podspec.get("resources"));
        let mut limit_of = HashMap::default();
        for [requests, limits] in app
            .containers
            .iter()
            .map(|container| container.resources)
            .chain(of_pods)
            .map(|resources| resources.pick(["requests", "limits"]))
        {
            if requests.is_absent() || limits.is_absent() {
                continue;
            }
            limit_of.clear();
            limit_of.extend(limits.entries());
            for (request, limit) in
                requests.entries().filter_map(|(resource, request)| Some((request, *limit_of.get(resource)?)))
            {
                if exceeds(request, limit) == Some(true) {
                    let limit = || {
                        with_quantity(limit, |parsed| parsed.map(|quantity| quantity.to_string()).ok())
                            .flatten()
                            .unwrap_or_default()
                    };
                    report.add(request, || format!("exceeds the limit of {}", text::shortened(&limit(), 40)));
                }
            }
        }
    },
};

fn exceeds(request: Json<'_>, limit: Json<'_>) -> Option<bool> {
    with_quantity(request, |request| {
        let request = request.ok().filter(|request| !request.is_negative())?;
        with_quantity(limit, |limit| {
            limit.ok().filter(|limit| !limit.is_negative()).map(|limit| request.exceeds(&limit))
        })?
    })?
}
