//! A replica's view of its cluster: watches, the target index, claims and look-ups.

pub mod api;
pub mod claims;
mod index;
mod inquiry;
pub mod lookup;
pub mod registration;
pub mod tracked;
pub mod watch;

use std::sync::Arc;

use api::Api;
use claims::Claims;
use futures_util::future::join_all;
use lookup::Lookups;
use registration::{Configuration, Registration};
use tracked::Tracked;
use watch::Watches;

use crate::config::Config;
use crate::json::Json;
use crate::kinds::{self, Context, Kind, ObjectName};

/// Told of every stored object that a watch brings.
pub trait Listener: Sync {
    /// `is_news` tells a change that just happened from an entry of a list.
    fn stored(&self, kind: &'static Kind, object: Json<'_>, context: &Context<'_>, is_news: bool);
    fn removed(&self, kind: &'static Kind, name: &ObjectName);
}

pub struct Cluster {
    pub api: Api,
    pub config: Config,
    /// admitd's own.
    pub namespace: String,
    pub watches: Watches,
    pub lookups: Lookups,
    pub registration: tokio::sync::watch::Sender<Registration>,
    pub kinds: Vec<Arc<Tracked>>,
    pub claims: Vec<Claims>,
}

impl Cluster {
    pub fn new(api: Api, config: Config, namespace: String) -> Self {
        let kinds: Vec<_> = kinds::custom(&config).map(|kind| Arc::new(Tracked::new(kind))).collect();
        Self {
            claims: kinds
                .iter()
                .filter_map(|tracked| Claims::new(api.clone(), tracked.clone(), &namespace, &config))
                .collect(),
            watches: Watches::new(api.clone()),
            lookups: Lookups::new(api.clone()),
            registration: tokio::sync::watch::Sender::default(),
            api,
            config,
            namespace,
            kinds,
        }
    }

    pub fn tracked(&self, kind: &Kind) -> Option<&Tracked> {
        self.kinds.iter().map(|tracked| &**tracked).find(|tracked| tracked.kind == kind)
    }

    pub fn claims(&self, kind: &Kind) -> Option<&Claims> {
        self.claims.iter().find(|claims| claims.tracked.kind == kind)
    }

    /// Keeps the view current. Never returns.
    pub async fn follow(&self, listener: &dyn Listener) {
        let registrations = registration::PLURALS.iter().enumerate().map(|(position, plural)| {
            self.watches.run_one(plural, registration::collection(plural), registration::NAME, move |object| {
                let configuration = object.map(|object| Configuration::read(object, &self.namespace));
                self.registration.send_modify(|state| state.configurations[position] = Some(configuration));
            })
        });
        tokio::join!(
            join_all(registrations),
            join_all(self.kinds.iter().map(|tracked| tracked.follow_crd(self))),
            join_all(self.kinds.iter().map(|tracked| tracked.follow_objects(self, listener))),
            join_all(self.claims.iter().map(|claims| claims.follow(&self.watches))),
        );
    }

    /// Why the caches are not synced yet, if they are not.
    pub fn unsynced(&self) -> Option<String> {
        match self
            .watches
            .states()
            .into_iter()
            .filter(|(_, state)| !state.is_synced)
            .max_by_key(|(_, state)| state.error.is_some())
        {
            Some((name, state)) => Some(format!(
                "{name} is not synced: {}",
                state.error.as_deref().unwrap_or("the first list is under way")
            )),
            None => self
                .kinds
                .iter()
                .find(|tracked| !tracked.is_complete())
                .map(|tracked| format!("{} is not synced", tracked.kind.plural)),
        }
    }
}
