//! `--fix` comes to an end on any file, and loses no value and no line of it.
#![no_main]

mod offline;

use admitd::offline::batch::Batch;
use admitd::offline::fix;
use admitd::offline::source::Source;
use admitd::yaml;
use serde_json::Value;

fn size(value: &Value) -> usize {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    1 + fields.chain(value.as_array().into_iter().flatten()).map(size).sum::<usize>()
}

fn outline(text: &str) -> (Vec<Option<usize>>, usize) {
    let size_of = |section| yaml::parse(text, section, None).ok().map(|parsed| size(&parsed.value));
    let sections = yaml::split(text);
    (sections.iter().map(size_of).collect(), text.lines().count())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = std::env::temp_dir().join(format!("admitd-fuzz-{}.yaml", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let checker = offline::checker();
    let read = || Source::read(&path).unwrap();
    let before = outline(&read().text);
    for _ in 0..20 {
        let results = fix::apply(&checker.run(&Batch::of([read()]), &[]));
        if results.iter().all(|(_, count)| count.is_err()) {
            return assert_eq!(outline(&read().text), before);
        }
    }
    panic!("it goes on fixing");
});
