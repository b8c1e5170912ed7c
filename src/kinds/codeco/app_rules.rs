//! Rules about an app as a whole, and the names of its services.

use super::AppCheck;
use super::view::is_swm_name;
use crate::findings::{Level, Rule, Text};
use crate::json::repeats;
use crate::kinds::{Check, Scope};
use crate::names;

/// A Pod is named `<application>-<serviceName>`, in at most 253 characters.
const MAX_SERVICE_NAME: usize = 251;
const GRADES: [&str; 3] = ["High", "Medium", "Low"];

pub static NO_SERVICES: AppCheck = Check {
    rule: Rule {
        id: "codeco-no-services",
        level: Level::Deny,
        summary: "The app has no spec or no service",
        why: "CODECO's operator ACM panics on it, which stops it for everyone in the namespace.",
        remedy: "list at least one service under spec.codecoapp-msspec",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        if app.services.is_empty() {
            report.add_about(app.object, app.spec.get("codecoapp-msspec"), || "names no service");
        }
    },
};

pub static SERVICE_NAME: AppCheck = Check {
    rule: Rule {
        id: "codeco-service-name",
        level: Level::Deny,
        summary: "A serviceName is not one that the scheduler and a Pod accept",
        why: "The scheduler SWM or the Pod rejects it, and the app's status never says so.",
        remedy: "use 2 to 251 lowercase letters, digits and '-', with a letter first and no '-' last",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let is_valid = |name: &str| is_swm_name(name) && name.len() <= MAX_SERVICE_NAME;
        for service in app.services.iter().filter(|service| !is_valid(service.name.text())) {
            report.add(service.name, || {
                Text::new("is not a valid service name", names::suggest_lowercase(service.name.text(), is_valid))
            });
        }
    },
};

pub static DUPLICATE_SERVICE: AppCheck = Check {
    rule: Rule {
        id: "codeco-duplicate-service",
        level: Level::Deny,
        summary: "Two services share a name",
        why: "They would be one Pod.",
        remedy: "give each service its own name",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        if app.service_positions.len() < app.services.len() {
            repeats(app.services.iter().map(|service| service.name))
                .for_each(|name| report.add(name, || "names an earlier service too"));
        }
    },
};

pub static UNDOCUMENTED_VALUE: AppCheck = Check {
    rule: Rule {
        id: "codeco-undocumented-value",
        level: Level::Warn,
        summary: "complianceClass, appFailureTolerance or serviceClass has an undocumented value",
        why: "It is probably a typing mistake, though nothing reads these fields yet.",
        remedy: "use a documented value",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let [compliance, tolerance] = app.spec.pick(["complianceClass", "appFailureTolerance"]);
        let grades =
            [Some((compliance, "")), (!is_percentage(tolerance.text())).then_some((tolerance, " or a percentage"))];
        let grades = grades.into_iter().flatten().map(|(field, also)| (field, &GRADES[..], also));
        let classes = app.channels.iter().map(|channel| (channel.class, &["BESTEFFORT", "ASSURED"][..], ""));
        for (field, documented, also) in grades.chain(classes) {
            if !field.text().is_empty() && !documented.contains(&field.text()) {
                report.add(field, || {
                    Text::not_among(format!("is not {}{also}", documented.join(" or ")), field.text(), documented)
                });
            }
        }
    },
};

pub static ENERGY_LIMIT: AppCheck = Check {
    rule: Rule {
        id: "codeco-energy-limit",
        level: Level::Warn,
        summary: "appEnergyLimit is not a percentage",
        why: "It is documented as one, though nothing reads it yet.",
        remedy: "use a number from 0 to 100",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let limit = app.spec.get("appEnergyLimit");
        if !limit.text().is_empty() && !is_percentage(limit.text()) {
            report.add(limit, || "is not a percentage");
        }
    },
};

pub static LONG_NAME: AppCheck = Check {
    rule: Rule {
        id: "codeco-long-name",
        level: Level::Warn,
        summary: "A Pod's or Service's derived name would pass 63 characters",
        why: "Pods appear to be named `<appName>-<serviceName>` and Services `svc-<channelName>`. A longer name is no host name.",
        remedy: "shorten it",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let prefix = app.spec.get("appName").text().len().max(1) + "-".len();
        let pods = app
            .services
            .iter()
            .filter(|service| service.name.text().len() <= MAX_SERVICE_NAME)
            .map(|service| (service.name, prefix, "Pod"));
        for (name, prefix, derived) in
            pods.chain(app.channels.iter().map(|channel| (channel.name, "svc-".len(), "Service")))
        {
            let length = prefix + name.text().len();
            if length > 63 {
                report.add(name, || format!("gives a {derived} name of {length} characters, over 63"));
            }
        }
    },
};

pub static APP_NAME: AppCheck = Check {
    rule: Rule {
        id: "codeco-app-name",
        level: Level::Warn,
        summary: "appName is not a DNS label",
        why: "Recent CODECO releases appear to put it in front of Pod names.",
        remedy: "use at most 63 lowercase letters, digits and '-'",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let name = app.spec.get("appName");
        if !name.text().is_empty() && !names::is_dns_label(name.text()) {
            report.add(name, || {
                Text::new("is not a DNS label", names::suggest_lowercase(name.text(), names::is_dns_label))
            });
        }
    },
};

fn is_percentage(text: &str) -> bool {
    text.trim_suffix('%').parse::<f64>().is_ok_and(|percent| (0.0..=100.0).contains(&percent))
}
