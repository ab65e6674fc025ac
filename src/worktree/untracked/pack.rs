//! The backups of small files share one file, since making many files is slow.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::util::{files, permissions};

pub const LARGEST_PACKED_FILE: u64 = 64 << 10;

/// Where in the pack one file is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Packed {
    offset: u64,
    length: usize,
    pub mode: u32,
}

/// A pack that is being written. Only its owner can read it.
pub struct Pack {
    file: BufWriter<NamedTempFile>,
    length: u64,
}

impl Pack {
    pub fn begin(path: &Path) -> Result<Pack> {
        files::create_parent(path)?;
        Ok(Pack {
            file: BufWriter::new(NamedTempFile::new_in(path.with_file_name(""))?),
            length: 0,
        })
    }

    /// Returns `None` if this is no regular file that we may read.
    pub fn add(&mut self, path: &Path) -> Result<Option<Packed>> {
        let metadata = path.symlink_metadata().ok().filter(|it| it.is_file());
        let Some((metadata, Ok(content))) = metadata.map(|it| (it, std::fs::read(path))) else {
            return Ok(None);
        };
        self.file.write_all(&content)?;
        let packed = Packed {
            offset: self.length,
            length: content.len(),
            mode: permissions::mode_of(&metadata),
        };
        self.length += content.len() as u64;
        Ok(Some(packed))
    }

    pub fn finish(self, path: &Path) -> Result<()> {
        let file = self.file.into_inner().map_err(|error| error.into_error())?;
        file.persist(path)?;
        Ok(())
    }
}

impl Packed {
    /// Returns `None` once the pack is gone.
    pub fn read(self, pack: &Path) -> Option<Vec<u8>> {
        let mut pack = File::open(pack).ok()?;
        pack.seek(SeekFrom::Start(self.offset)).ok()?;
        let mut content = vec![0; self.length];
        pack.read_exact(&mut content).ok()?;
        Some(content)
    }
}
