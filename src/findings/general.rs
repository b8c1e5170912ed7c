//! Rules of the offline commands that belong to no one kind.

use super::{Level, Rule};

pub static RULES: [&Rule; 10] = [
    &UNREADABLE,
    &UNRENDERED,
    &SCHEMA,
    &UNKNOWN_FIELD,
    &UNKNOWN_KIND,
    &RENAMED_TARGET,
    &NOTHING_TO_CHECK,
    &UNCHECKED,
    &LAPSED_OVERRIDE,
    &UNHEALTHY,
];

pub static UNREADABLE: Rule = Rule {
    id: "unreadable",
    level: Level::Deny,
    summary: "An input cannot be read",
    why: "kubectl could not apply it either, it mentions one of admitd's groups and cannot be rendered, or it is past a limit of size, nesting or alias expansion. The other inputs are still checked. Its level cannot be changed.",
    remedy: "correct the input and check again",
};

pub static UNRENDERED: Rule = Rule {
    id: "unrendered",
    level: Level::Warn,
    summary: "A chart or kustomization cannot be rendered, and mentions none of admitd's groups",
    why: "A dependency or a remote base could still hold an object that goes unchecked.",
    remedy: "make it render, or exclude its folder",
};

pub static SCHEMA: Rule = Rule {
    id: "schema",
    level: Level::Deny,
    summary: "An object does not satisfy its CRD's schema or the rules for metadata",
    why: "The API server rejects it before any validating webhook sees it.",
    remedy: "change the field to what the schema allows",
};

pub static UNKNOWN_FIELD: Rule = Rule {
    id: "unknown-field",
    level: Level::Deny,
    summary: "A field is not in the schema, is written twice, or follows the end of its document",
    why: "kubectl rejects an unknown field, and other clients lose it in silence. It is only a warning with `--validate=warn`, and for what kubectl ignores: the first of two equal keys, and a second document with no `---` before it. So it is with the built-in schemas, which may be older than the cluster's, unless it is one slip away from a known field.",
    remedy: "remove the field",
};

pub static UNKNOWN_KIND: Rule = Rule {
    id: "unknown-kind",
    level: Level::Warn,
    summary: "A kind, group or version is nearly one that admitd checks, or one of admitd's groups has no such kind",
    why: "The object would pass unchecked here, and the cluster probably does not serve it.",
    remedy: "correct apiVersion and kind",
};

pub static RENAMED_TARGET: Rule = Rule {
    id: "renamed-target",
    level: Level::Warn,
    summary: "kustomize renames an SPD's workload, but not its targetRef",
    why: "kustomize follows only the references that it knows, so the SPD targets a workload that does not exist.",
    remedy: "list a file under the kustomization's configurations that holds nameReference: [{kind: Deployment, fieldSpecs: [{kind: ServiceProfileDescriptor, path: spec/targetRef/name}]}], with your workload's kind",
};

pub static NOTHING_TO_CHECK: Rule = Rule {
    id: "nothing-to-check",
    level: Level::Warn,
    summary: "The input holds no object that admitd checks",
    why: "A wrong path or an empty render would otherwise look like success.",
    remedy: "check the paths, or the command that feeds standard input",
};

pub static UNCHECKED: Rule = Rule {
    id: "unchecked",
    level: Level::Warn,
    summary: "Something that the verdict depends on cannot be evaluated or read",
    why: "CEL rules (`x-kubernetes-validations`) are not run offline. A base may not render, and `--live` may find no admitd or lack a permission. The cluster may then decide otherwise.",
    remedy: "also run kubectl apply --dry-run=server",
};

pub static LAPSED_OVERRIDE: Rule = Rule {
    id: "lapsed-override",
    level: Level::Warn,
    summary: "An override in the configuration is past its `until`",
    why: "It no longer holds, so what it waived is denied again.",
    remedy: "remove the entry, or move its date",
};

pub static UNHEALTHY: Rule = Rule {
    id: "unhealthy",
    level: Level::Warn,
    summary: "A stored object is unhealthy",
    why: "`admitd audit` shows the health that `/interpret` would give Karmada.",
    remedy: "look at the object's status and its workload",
};
