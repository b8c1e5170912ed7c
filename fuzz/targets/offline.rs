//! What the targets of `check` and `--fix` share.

use std::sync::LazyLock;

use admitd::config::Config;
use admitd::offline::Crds;
use admitd::offline::check::Checker;
use indicatif::ProgressBar;

static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
static CRDS: LazyLock<Crds> = LazyLock::new(|| Crds::load([], &CONFIG).0);
static PROGRESS: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// With the default settings and no cluster.
pub fn checker() -> Checker<'static> {
    Checker::new(&CONFIG, &CRDS, &PROGRESS)
}
