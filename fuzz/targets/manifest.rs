//! Any text gets a report in every format, and what `mutate` prints reads back as the same objects.
#![no_main]

use std::sync::LazyLock;

use admitd::config::Config;
use admitd::offline::batch::Batch;
use admitd::offline::check::Checker;
use admitd::offline::report::{Format, Layout, Report};
use admitd::offline::source::Source;
use admitd::offline::{Crds, Validation};
use admitd::yaml;

static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
static CRDS: LazyLock<Crds> = LazyLock::new(|| Crds::load([], &CONFIG).0);

libfuzzer_sys::fuzz_target!(|text: &str| {
    admitd::config::parse(text, &[]).ok();
    let progress = &indicatif::ProgressBar::hidden();
    let checker = Checker {
        config: &CONFIG,
        crds: &CRDS,
        live: None,
        namespace: None,
        validation: Validation::Strict,
        prints_objects: true,
        progress,
    };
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
