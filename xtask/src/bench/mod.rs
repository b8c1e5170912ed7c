#[derive(clap::Args)]
pub struct Flags {}
pub fn run(_: Flags) -> anyhow::Result<()> {
    Ok(())
}
