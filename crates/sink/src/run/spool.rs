//! The content of open objects: in memory up to a limit, and beyond it in one temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

pub type Handle = u64;

#[derive(Default)]
struct Content {
    /// Where each piece starts in the file, and its length.
    pieces: Vec<(u64, u64)>,
    tail: Vec<u8>,
    len: usize,
}

#[derive(Default)]
pub struct Spool {
    limit: usize,
    in_memory: usize,
    contents: HashMap<Handle, Content>,
    last: Handle,
    file: Option<File>,
    pieces: usize,
}

impl Spool {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn open(&mut self) -> Handle {
        self.last += 1;
        self.last
    }

    /// Returns the content's new length.
    pub fn append(&mut self, handle: Handle, bytes: &[u8]) -> io::Result<usize> {
        let content = self.contents.entry(handle).or_default();
        content.tail.extend_from_slice(bytes);
        content.len += bytes.len();
        let len = content.len;
        self.in_memory += bytes.len();
        if self.in_memory > self.limit {
            self.spill()?;
        }
        Ok(len)
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        for content in self.contents.values_mut().filter(|content| !content.tail.is_empty()) {
            let tail = std::mem::take(&mut content.tail);
            content.pieces.push((file.seek(SeekFrom::End(0))?, tail.len() as u64));
            file.write_all(&tail)?;
            self.pieces += 1;
        }
        self.in_memory = 0;
        Ok(())
    }

    /// Moves a content to `out`.
    pub fn take(&mut self, handle: Handle, out: &mut impl Write) -> io::Result<()> {
        let Content { pieces, tail, .. } = self.contents.remove(&handle).unwrap_or_default();
        if let Some(file) = &mut self.file {
            for &(start, len) in &pieces {
                file.seek(SeekFrom::Start(start))?;
                io::copy(&mut Read::take(&*file, len), out)?;
            }
        }
        self.pieces -= pieces.len();
        self.file.take_if(|_| self.pieces == 0);
        self.in_memory -= tail.len();
        out.write_all(&tail)
    }
}
