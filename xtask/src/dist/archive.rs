//! Archives with no time and no owner.

use std::io::Write;

use anyhow::Result;

pub struct Entry {
    pub name: String,
    pub content: Vec<u8>,
    mode: u32,
}

impl Entry {
    pub fn file(name: &str, content: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), content: content.into(), mode: 0o644 }
    }

    pub fn program(name: &str, content: Vec<u8>) -> Self {
        Self { mode: 0o755, ..Self::file(name, content) }
    }
}

pub fn tar<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    for Entry { name, content, mode } in entries {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(*mode);
        header.set_uid(0);
        header.set_gid(0);
        builder.append_data(&mut header, name, &content[..])?;
    }
    Ok(builder.into_inner()?)
}

pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}
