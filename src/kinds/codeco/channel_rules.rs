//! Rules about the channels between services.

use foldhash::HashSet;

use super::AppCheck;
use super::view::is_swm_name;
use crate::findings::{Level, Rule, Text};
use crate::go::{Duration, Quantity};
use crate::json::repeats;
use crate::kinds::{Check, Scope};
use crate::{names, text};

pub static CHANNEL_NAME: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-name",
        level: Level::Deny,
        summary: "A channelName is not one that the scheduler accepts",
        why: "The scheduler SWM rejects it. An empty name is fine: SWM generates one.",
        remedy: "use 2 or more lowercase letters, digits and '-', with a letter first and no '-' last",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for name in app
            .channels
            .iter()
            .map(|channel| channel.name)
            .filter(|name| !name.text().is_empty() && !is_swm_name(name.text()))
        {
            report.add(name, || {
                Text::new("is not a valid channel name", names::suggest_lowercase(name.text(), is_swm_name))
            });
        }
    },
};

pub static PORT_RANGE: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-port-range",
        level: Level::Deny,
        summary: "A channel's port is outside 0 to 65535",
        why: "There is no such port.",
        remedy: "use a containerPort of the other service",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for channel in &app.channels {
            if channel.port.as_f64().is_some_and(|port| !(0.0..=65535.0).contains(&port)) {
                report.add(channel.port, || "is outside 0 to 65535");
            }
        }
    },
};

pub static PORT_NOT_SERVED: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-port",
        level: Level::Warn,
        summary: "A channel's port is 0, absent, or no containerPort of the other service",
        why: "Traffic probably goes nowhere, though apps have run this way.",
        remedy: "use a containerPort of the other service",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let mut served = HashSet::with_capacity_and_hasher(app.channels.len(), Default::default());
        for (position, service) in app.services.iter().enumerate().filter(|_| !app.channels.is_empty()) {
            service.ports().for_each(|port| _ = served.insert((position, port)));
        }
        for channel in &app.channels {
            match (channel.port.as_i64(), app.peer_of(channel)) {
                _ if channel.port.is_absent() => report.add(channel.port, || "is not set"),
                (Some(0), _) => report.add(channel.port, || "is no usable port"),
                (Some(port @ 1..=65535), Some(peer)) if !served.contains(&(peer, port)) => {
                    let remedy = report
                        .suggest_with(|| app.services[peer].ports().next().map(|port| format!("did you mean {port}?")));
                    report.add(channel.port, || {
                        Text::new(format!("is no containerPort of {}", text::quoted(channel.peer.text())), remedy)
                    })
                }
                _ => {}
            }
        }
    },
};

pub static UNKNOWN_SERVICE: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-unknown-service",
        level: Level::Warn,
        summary: "A channel names a service of this app that is not in this object",
        why: "It is a mistake, unless the app spans several objects.",
        remedy: "correct it, unless another object of this app has that service",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for channel in app.channels.iter().filter(|channel| channel.is_local && app.peer_of(channel).is_none()) {
            let others = app.services.iter().enumerate().filter(|(position, _)| *position != channel.service);
            let remedy = report.suggest(channel.peer.text(), others.map(|(_, service)| service.name.text()));
            report.add(channel.peer, || Text::new("is no service in this object", remedy));
        }
    },
};

pub static MISSPELT_APP: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-app-name",
        level: Level::Warn,
        summary: "A channel's appName is one slip away from the app's own",
        why: "The channel then leads to another app, which probably does not exist.",
        remedy: "correct it, unless there is such an app",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for peer_app in app.channels.iter().filter(|channel| !channel.is_local).map(|channel| channel.peer_app) {
            if let Some(meant) = text::slip_of(peer_app.text(), [app.name]) {
                report.add(peer_app, || Text::new("is nearly this app's own name", text::did_you_mean(meant)));
            }
        }
    },
};

pub static TO_SELF: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-to-self",
        level: Level::Warn,
        summary: "A channel leads to its own service",
        why: "Channels describe traffic between Pods, and a service is one Pod.",
        remedy: "name the service at the other end",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for channel in &app.channels {
            if channel.is_local && channel.peer.as_str() == Some(app.services[channel.service].name.text()) {
                report.add(channel.peer, || "is the channel's own service");
            }
        }
    },
};

pub static DUPLICATE_CHANNEL: AppCheck = Check {
    rule: Rule {
        id: "codeco-duplicate-channel",
        level: Level::Warn,
        summary: "A channelName repeats",
        why: "A Service appears to be named after it, though working manifests repeat names.",
        remedy: "give each channel its own name",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        repeats(app.channels.iter().map(|channel| channel.name))
            .for_each(|name| report.add(name, || "names an earlier channel too"));
    },
};

pub static SETTING: AppCheck = Check {
    rule: Rule {
        id: "codeco-channel-setting",
        level: Level::Warn,
        summary: "A channel setting is negative or unreadable",
        why: "The scheduler cannot plan with it. Which syntax is legal is the installed CRD's to say.",
        remedy: "use a quantity of 0 or more, such as 5M or 10m",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        for (key, setting) in app.channels.iter().flat_map(|channel| channel.settings.entries()) {
            let is_known = matches!(key, "minBandwidth" | "bandwidth" | "maxDelay" | "frameSize" | "sendInterval");
            let Some(value) = setting.as_str().filter(|value| is_known && !value.is_empty()) else { continue };
            let as_duration =
                || Duration::parse(value).filter(|_| key == "maxDelay").map(|delay| delay.nanoseconds < 0);
            match Quantity::parse(value).ok().map(|quantity| quantity.is_negative()).or_else(as_duration) {
                Some(false) => {}
                Some(true) => report.add(setting, || "is negative"),
                None => report.add(setting, || "is not a readable quantity"),
            }
        }
    },
};

pub static SEND_INTERVAL: AppCheck = Check {
    rule: Rule {
        id: "codeco-send-interval",
        level: Level::Off,
        summary: "sendInterval is above 10 ms",
        why: "It is in seconds, and is capped at 10 ms. Most manifests pass the cap, so this rule is off by default.",
        remedy: "use 10m (milliseconds) or less",
    },
    scopes: &[Scope::Spec],
    run: |app, report| {
        let cap = Quantity::parse("10m").expect("a quantity");
        for interval in app.channels.iter().map(|channel| channel.settings.get("sendInterval")) {
            if Quantity::parse(interval.text()).is_ok_and(|seconds| !seconds.is_negative() && seconds.exceeds(&cap)) {
                report.add(interval, || "is in seconds, and will be capped at 10 ms");
            }
        }
    },
};
