//! A release's files. They depend on the sources and the toolchains alone, not on the time or on any folder's name.

mod archive;
mod binary;
mod dependencies;
mod image;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xtask::repository;

use archive::Entry;
use binary::ARCHITECTURES;

#[derive(clap::Args)]
pub struct Flags {
    /// Where the image will be pushed. The chart and install.yaml then name it
    #[arg(long, value_name = "NAME", default_value = "admitd")]
    image_repository: String,
}

pub fn run(flags: Flags) -> Result<()> {
    let dependencies = dependencies::Dependencies::find()?;
    let version = &dependencies.own_version;
    let mut files = vec![
        Entry::file("admitd.cdx.json", dependencies.sbom()?),
        Entry::file(&format!("admitd-{version}.tgz"), chart(&flags.image_repository, version)?),
        Entry::file("install.yaml", manifest(&flags.image_repository, version)?),
    ];
    let notices = [
        Entry::file("LICENSE", read("LICENSE")?),
        Entry::file("NOTICE", read("NOTICE")?),
        Entry::file("THIRD-PARTY-LICENSES", dependencies.licence_texts()?),
    ];
    binary::build_all()?;
    let mut image = image::Image::default();
    for architecture in &ARCHITECTURES {
        let program = Entry::program("admitd", architecture.built_binary()?);
        let tar = archive::tar([&program].into_iter().chain(&notices))?;
        // One archive serves as the download and as the image's layer.
        let compressed = archive::gzip(&tar)?;
        image.add_platform(architecture.oci_name, &tar, &compressed);
        files.push(Entry::file(&format!("admitd-linux-{}.tar.gz", architecture.oci_name), compressed));
    }
    files.push(Entry::file("admitd-image.tar", image.into_archive(version)?));
    write(&files, &repository("target/dist"))
}

fn read(path: &str) -> Result<String> {
    fs::read_to_string(repository(path)).with_context(|| format!("cannot read {path}"))
}

fn replace_once(text: &str, from: &str, to: &str) -> Result<String> {
    ensure!(text.matches(from).count() == 1, "expected {from:?} exactly once");
    Ok(text.replace(from, to))
}

fn manifest(image_repository: &str, version: &str) -> Result<String> {
    let image = |name| format!("image: \"{name}:{version}\"");
    replace_once(&read("deploy/install.yaml")?, &image("admitd"), &image(image_repository))
}

/// `helm package` would stamp the files with the time.
fn chart(image_repository: &str, version: &str) -> Result<Vec<u8>> {
    let mut entries = Vec::new();
    for path in files_below(&repository("deploy/chart"))? {
        let (name, text) = (path.strip_prefix(repository("deploy/chart"))?.display(), fs::read_to_string(&path)?);
        let text = match name.to_string().as_str() {
            "values.yaml" => replace_once(&text, "repository: admitd\n", &format!("repository: {image_repository}\n"))?,
            "Chart.yaml" => {
                let versions = format!("version: {version}\nappVersion: {version}\n");
                ensure!(text.contains(&versions), "Chart.yaml's versions are not {version}");
                text
            }
            _ => text,
        };
        entries.push(Entry::file(&format!("admitd/{name}"), text));
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    archive::gzip(&archive::tar(&entries)?)
}

fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_below(&path)? } else { vec![path] });
    }
    Ok(files)
}

fn write(files: &[Entry], folder: &Path) -> Result<()> {
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder)?;
    let mut checksums = String::new();
    for Entry { name, content, .. } in files {
        fs::write(folder.join(name), content)?;
        checksums += &format!("{}  {name}\n", archive::sha256(content));
    }
    fs::write(folder.join("SHA256SUMS"), &checksums)?;
    print!("{checksums}");
    println!("wrote {}", folder.display());
    Ok(())
}
