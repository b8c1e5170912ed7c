//! The parts of a CodecoApp that its rules look at, found once.

use foldhash::HashMap;

use crate::json::Json;

/// Of a view's lists, which take 50 times the memory of an item that is only `{}`. More than this many do not fit in
/// the largest object unless some are at fault, so looking no further lets none through.
pub const MAX_ITEMS: usize = 120_000;

pub struct App<'a> {
    pub object: Json<'a>,
    pub spec: Json<'a>,
    /// Its `appName`, or else the object's name.
    pub name: &'a str,
    pub services: Vec<Service<'a>>,
    pub channels: Vec<Channel<'a>>,
    /// The first service of each name.
    pub service_positions: HashMap<&'a str, usize>,
}

pub struct Service<'a> {
    pub name: Json<'a>,
    pub podspec: Json<'a>,
}

impl Service<'_> {
    /// The `containerPort` of every port, init containers included.
    pub fn ports(&self) -> impl Iterator<Item = i64> {
        let containers = self.podspec.pick(["containers", "initContainers"]).into_iter().flat_map(Json::items);
        containers
            .flat_map(|container| container.get("ports").items())
            .filter_map(|port| port.get("containerPort").as_i64())
    }
}

pub struct Channel<'a> {
    pub service: usize,
    pub name: Json<'a>,
    pub class: Json<'a>,
    pub settings: Json<'a>,
    pub peer_app: Json<'a>,
    pub peer: Json<'a>,
    pub port: Json<'a>,
    /// Whether the peer is a service of this app.
    pub is_local: bool,
}

impl<'a> App<'a> {
    pub fn new(object: Json<'a>) -> Self {
        let spec = object.get("spec");
        let services = spec.get("codecoapp-msspec").items().take(MAX_ITEMS);
        let own_name = spec.get("appName").as_str().unwrap_or(object.at(&["metadata", "name"]).text());
        // Only a guess, so a long list of empty services must not make it large.
        let expected = services.len().min(4_096);
        let mut app = Self {
            object,
            spec,
            name: own_name,
            services: Vec::with_capacity(services.len()),
            channels: Vec::with_capacity(expected),
            service_positions: HashMap::with_capacity_and_hasher(expected, Default::default()),
        };
        // An entry of another type is undecodable, and nothing more.
        for (service, entry) in services.filter(|entry| entry.is_map() || entry.is_absent()).enumerate() {
            let [name, podspec, channels] = entry.pick(["serviceName", "podspec", "serviceChannels"]);
            app.service_positions.entry(name.text()).or_insert(service);
            app.services.push(Service { name, podspec });
            for channel in channels.items().take(MAX_ITEMS - app.channels.len()) {
                let [name, class, settings, other] =
                    channel.pick(["channelName", "serviceClass", "advancedChannelSettings", "otherService"]);
                let [peer_app, peer, port] = other.pick(["appName", "serviceName", "port"]);
                let is_local = ["", own_name].contains(&peer_app.text());
                app.channels.push(Channel { service, name, class, settings, peer_app, peer, port, is_local });
            }
        }
        app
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
