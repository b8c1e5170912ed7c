//! Any text gets a report in every format, and what `mutate` prints reads back as the same objects.
#![no_main]

mod offline;

use admitd::offline::batch::Batch;
use admitd::offline::check::Checker;
use admitd::offline::report::{Format, Layout, Report};
use admitd::offline::source::Source;
use admitd::yaml;

libfuzzer_sys::fuzz_target!(|text: &str| {
    admitd::config::parse(text, &[]).ok();
    let checker = Checker { prints_objects: true, ..offline::checker() };
    let outcomes = checker.run(&Batch::of([Source::new("input", text.into())]), &[]);
    for format in [Format::Text, Format::Json, Format::Junit, Format::Github] {
        Report { outcomes: &outcomes, is_strict: false, layout: Layout::Findings }
            .write(format, false, &mut std::io::sink())
            .unwrap();
    }
    for value in yaml::split(text)
        .iter()
        .filter_map(|section| Some(yaml::parse(text, section, None).ok()?.value))
        .filter(|value| value.is_object())
    {
        let printed = yaml::write(&value);
        assert_eq!(yaml::parse(&printed, &yaml::split(&printed)[0], None).unwrap().value, value, "{printed}");
    }
});
