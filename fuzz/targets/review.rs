//! Any body gets a refusal, or a reply that is JSON with a patch that applies.
#![no_main]

use std::sync::LazyLock;

use admitd::config::Config;
use admitd::json::Document;
use admitd::kinds::Context;
use admitd::pipeline::{Stage, evaluate};
use admitd::review::{Annotations, Request, Verdict, interpret, parse};
use serde_json::Value;

static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(document) =
        parse(body, if body.len().is_multiple_of(2) { Annotations::Needed } else { Annotations::Unread })
    else {
        return;
    };
    interpret(document.root(), &CONFIG).ok();
    let Ok(request) = Request::read(document.root(), &CONFIG) else { return };
    let Some(kind) = request.kind else { return };
    let context = Context::new(&CONFIG, request.namespace);
    let patch = || evaluate(kind, Stage::Mutation, &request.write, &context).patch;
    let mut verdict = Verdict { patch: patch(), ..Verdict::default() };
    for stage in [Stage::Validation, Stage::References, Stage::Repair, Stage::Audit] {
        verdict.findings.extend(evaluate(kind, stage, &request.write, &context).findings);
    }
    serde_json::from_slice::<Value>(&verdict.into_reply(&request.summary())).unwrap();

    // Parsers disagree about a repeated key, which the API server never sends.
    if let Some(mut object) = request.write.object.decode::<Value>()
        && Document::from_value(&object).root().same_as(request.write.object)
    {
        patch().apply(&mut object);
    }
});
