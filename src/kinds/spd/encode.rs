//! An SPD as Katalyst's Go types decode it and write it again. The text is the hash's preimage, and
//! whatever cannot be written is what Go cannot decode.

use std::fmt::Display;

use super::Generation;
use super::go_types::{Encoder, MAX_RAW_DEPTH};
use crate::json::Json;

const SENTINELS: [&str; 2] =
    ["spd.katalyst.kubewharf.io/baselineSentinel", "spd.katalyst.kubewharf.io/extendedBaselineSentinel"];

/// The parts of the object that will be stored, which during a write come from several places.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub object: Json<'a>,
    /// Takes the place of an absent `targetRef.apiVersion`.
    pub api_version: Option<&'a str>,
    pub status: Option<Json<'a>>,
}

/// The text that Katalyst hashes for a stored object, unless it cannot decode it.
pub fn preimage(object: Json<'_>, generation: Generation) -> Option<Vec<u8>> {
    Parts { object, api_version: None, status: Some(object.get("status")) }
        .preimage(generation, generation.has_plain_items())
}

impl Parts<'_> {
    pub fn preimage(self, generation: Generation, plain_items: bool) -> Option<Vec<u8>> {
        let mut is_decodable = true;
        let mut encoder = Encoder {
            out: Some(Vec::with_capacity(1024)),
            generation,
            plain_items,
            on_fault: &mut |_, _| is_decodable = false,
        };
        encoder.put(r#"{"metadata":{"creationTimestamp":null"#);
        let sentinels = SENTINELS.map(|key| (key, self.object.at(&["metadata", "annotations", key])));
        if generation >= Generation::V0_4_1 && sentinels.iter().any(|(_, value)| !value.is_absent()) {
            encoder.key("annotations").put("{");
            sentinels
                .into_iter()
                .filter(|(_, value)| !value.is_absent())
                .for_each(|(key, value)| encoder.key(key).string(value));
            encoder.put("}");
        }
        encoder.put("}");
        encoder.key("spec").spec(self.object.get("spec"), self.api_version);
        match self.status {
            Some(status) => encoder.key("status").status(status),
            None => encoder.key("status").put("{}"),
        }
        encoder.put("}");
        let out = encoder.out;
        out.filter(|_| is_decodable)
    }
}

impl<'a, 'f> Encoder<'a, 'f> {
    pub fn for_faults(generation: Generation, on_fault: &'f mut dyn FnMut(Json<'a>, &dyn Display)) -> Self {
        Self { out: None, generation, plain_items: generation.has_plain_items(), on_fault }
    }

    pub fn spec(&mut self, spec: Json<'a>, default_api_version: Option<&str>) {
        let keys = [
            "targetRef",
            "baselineRatio",
            "baselinePercent",
            "extendedIndicator",
            "businessIndicator",
            "systemIndicator",
        ];
        self.fields(spec, keys, |this, [target, ratio, percent, extended, business, system]| {
            this.key("targetRef").fields(target, ["kind", "name", "apiVersion"], |this, [kind, name, api_version]| {
                this.key("kind").string(kind);
                this.key("name").string(name);
                match default_api_version {
                    Some(default) => this.key("apiVersion").quote(default, false),
                    None => this.unless_empty("apiVersion", api_version, Self::string),
                }
            });
            match this.generation {
                Generation::V0_2_0 => this.unless_absent("baselineRatio", ratio, Self::float32),
                _ => this.unless_absent("baselinePercent", percent, Self::int32),
            }
            if this.generation >= Generation::V0_4_1 {
                this.unless_empty("extendedIndicator", extended, |this, list| {
                    this.list(list, Self::extended_indicator)
                });
            }
            this.unless_empty("businessIndicator", business, |this, list| this.list(list, Self::indicator));
            this.unless_empty("systemIndicator", system, |this, list| this.list(list, Self::indicator));
        });
    }

    fn extended_indicator(&mut self, indicator: Json<'a>) {
        self.fields(indicator, ["name", "baselinePercent", "indicators"], |this, [name, percent, raw]| {
            this.key("name").string(name);
            this.unless_absent("baselinePercent", percent, Self::int32);
            if this.key("indicators").raw(raw, 0).is_none() {
                (this.on_fault)(raw, &format_args!("is nested deeper than admitd's limit of {MAX_RAW_DEPTH} levels"));
            }
        });
    }

    fn indicator(&mut self, indicator: Json<'a>) {
        self.fields(indicator, ["name", "indicators"], |this, [name, bounds]| {
            this.key("name").string(name);
            this.unless_empty("indicators", bounds, |this, list| this.list(list, Self::bound));
        });
    }

    fn bound(&mut self, bound: Json<'a>) {
        self.fields(bound, ["indicatorLevel", "value"], |this, [level, value]| {
            this.key("indicatorLevel").string(level);
            this.key("value").float32(value);
        });
    }

    pub fn status(&mut self, status: Json<'a>) {
        self.fields(status, ["aggMetrics", "businessStatus"], |this, [metrics, business]| {
            this.unless_empty("aggMetrics", metrics, |this, list| this.list(list, Self::aggregate));
            this.unless_empty("businessStatus", business, |this, list| this.list(list, Self::business_status));
        });
    }

    fn business_status(&mut self, status: Json<'a>) {
        self.fields(status, ["name", "current"], |this, [name, current]| {
            this.key("name").string(name);
            this.unless_absent("current", current, Self::float32);
        });
    }

    fn aggregate(&mut self, aggregate: Json<'a>) {
        self.fields(aggregate, ["aggregator", "scope", "items"], |this, [aggregator, scope, items]| {
            this.key("aggregator").string(aggregator);
            if this.generation >= Generation::V0_5_4 {
                this.unless_empty("scope", scope, Self::string);
            }
            this.unless_empty("items", items, |this, list| this.list(list, Self::item));
        });
    }

    fn item(&mut self, item: Json<'a>) {
        let keys = ["containers", "timestamp", "window", "annotations", "kind", "apiVersion"];
        self.fields(item, keys, |this, [containers, timestamp, window, annotations, kind, api_version]| {
            if this.plain_items {
                this.unless_empty("annotations", annotations, |this, map| this.map(map, Self::string));
            } else {
                this.unless_empty("kind", kind, Self::string);
                this.unless_empty("apiVersion", api_version, Self::string);
                this.key("metadata").put(r#"{"creationTimestamp":null}"#);
            }
            this.key("timestamp").timestamp(timestamp);
            this.key("window").duration(window);
            this.key("containers").list(containers, |this, container| {
                this.fields(container, ["name", "usage"], |this, [name, usage]| {
                    this.key("name").string(name);
                    this.key("usage").map(usage, Self::quantity);
                });
            });
        });
    }
}
