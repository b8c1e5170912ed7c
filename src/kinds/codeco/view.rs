//! The parts of a CodecoApp that its rules look at, found once.

use std::cell::OnceCell;

use foldhash::HashMap;

use crate::go::QuantityError;
use crate::json::Json;
use crate::kinds::Context;

pub struct App<'a, 'c> {
    pub context: &'c Context<'c>,
    pub object: Json<'a>,
    pub spec: Json<'a>,
    pub services: Vec<Service<'a>>,
    /// Of all services, init containers included.
    pub containers: Vec<Container<'a>>,
    pub channels: Vec<Channel<'a>>,
    /// The first service of each name.
    pub service_positions: HashMap<&'a str, usize>,
    /// Found by the first rule that needs them.
    pub faulty_quantities: OnceCell<Vec<(Json<'a>, Option<QuantityError>)>>,
}

pub struct Service<'a> {
    pub name: Json<'a>,
    pub podspec: Json<'a>,
}

pub struct Container<'a> {
    pub service: usize,
    pub env: Json<'a>,
    pub name: Json<'a>,
    pub image: Json<'a>,
    pub ports: Json<'a>,
    pub resources: Json<'a>,
    pub mounts: Json<'a>,
}

pub struct Channel<'a> {
    pub service: usize,
    pub name: Json<'a>,
    pub class: Json<'a>,
    pub settings: Json<'a>,
    pub peer: Json<'a>,
    pub port: Json<'a>,
    /// Whether the peer is a service of this app.
    pub is_local: bool,
}

impl<'a, 'c> App<'a, 'c> {
    pub fn new(object: Json<'a>, context: &'c Context<'c>) -> Self {
        let spec = object.get("spec");
        let services = spec.get("codecoapp-msspec").items();
        let own_name = spec.get("appName").as_str().unwrap_or(object.at(&["metadata", "name"]).text());
        // Only a guess, so a long list of empty services must not make it large.
        let expected = services.len().min(4_096);
        let mut app = Self {
            context,
            object,
            spec,
            services: Vec::with_capacity(services.len()),
            containers: Vec::with_capacity(expected),
            channels: Vec::with_capacity(expected),
            service_positions: HashMap::with_capacity_and_hasher(expected, Default::default()),
            faulty_quantities: OnceCell::new(),
        };
        for (service, entry) in services.enumerate() {
            let [name, podspec, channels] = entry.pick(["serviceName", "podspec", "serviceChannels"]);
            app.service_positions.entry(name.text()).or_insert(service);
            app.services.push(Service { name, podspec });
            for container in podspec.pick(["containers", "initContainers"]).into_iter().flat_map(Json::items) {
                let [name, image, ports, resources, mounts, env] =
                    container.pick(["name", "image", "ports", "resources", "volumeMounts", "env"]);
                app.containers.push(Container { service, env, name, image, ports, resources, mounts });
            }
            for channel in channels.items() {
                let [name, class, settings, other] =
                    channel.pick(["channelName", "serviceClass", "advancedChannelSettings", "otherService"]);
                let [peer_app, peer, port] = other.pick(["appName", "serviceName", "port"]);
                let is_local = ["", own_name].contains(&peer_app.text());
                app.channels.push(Channel { service, name, class, settings, peer, port, is_local });
            }
        }
        app
    }

    /// The containers of each service that has any.
    pub fn pods(&self) -> impl Iterator<Item = &[Container<'a>]> {
        self.containers.chunk_by(|a, b| a.service == b.service)
    }

    /// The position of the service that a channel leads to, if it is in this object.
    pub fn peer_of(&self, channel: &Channel<'a>) -> Option<usize> {
        channel.is_local.then(|| self.service_positions.get(channel.peer.text()).copied())?
    }
}

/// What CODECO's scheduler SWM accepts as a name, and Kubernetes as the end of one.
pub fn is_swm_name(name: &str) -> bool {
    name.len() >= 2
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The fields whose text an earlier one has too. Empty ones do not count.
pub fn repeats<'a>(fields: impl Iterator<Item = Json<'a>>) -> impl Iterator<Item = Json<'a>> {
    // Most lists have one name, which needs no set.
    let (mut first, mut others) = ("", foldhash::HashSet::default());
    fields.filter(move |field| match field.text() {
        "" => false,
        name if first.is_empty() => {
            first = name;
            false
        }
        name => name == first || !others.insert(name),
    })
}
