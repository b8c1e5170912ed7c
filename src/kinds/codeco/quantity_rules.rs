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

/// The quantities that are negative, or else unparsable for the given reason.
fn faulty_quantities<'v, 'a>(app: &'v App<'a, '_>) -> &'v [(Json<'a>, Option<QuantityError>)] {
    app.faulty_quantities.get_or_init(|| {
        let mut faulty = Vec::new();
        let visit = &mut |field| match with_quantity(field, |parsed| parsed.map(|quantity| quantity.is_negative())) {
            None | Some(Ok(false)) => {}
            Some(negative) => faulty.push((field, negative.err())),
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
        faulty
    })
}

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
        for (field, _) in faulty_quantities(app).iter().filter(|(_, error)| error.is_none()) {
            report.add(*field, || "is negative");
        }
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
