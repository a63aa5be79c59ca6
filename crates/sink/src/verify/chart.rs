//! Counts the run's records by directory.

use std::collections::BTreeMap;

use super::Directory;
use super::run::{ANY, DirectoryId, Run};
use super::survey::Object;

pub struct Chart<'a> {
    run: &'a Run,
    /// For each directory of the run.
    own: Vec<Directory>,
    others: BTreeMap<&'a str, Directory>,
}

impl<'a> Chart<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            run,
            own: vec![Directory::default(); run.directories.len()],
            others: BTreeMap::new(),
        }
    }

    /// Adds a record that belongs in `directory`, is in `object`, and is in `copies` too.
    #[inline]
    pub fn add(
        &mut self,
        directory: DirectoryId,
        object: Option<&'a Object>,
        copies: impl Iterator<Item = &'a Object>,
    ) {
        let right = object.filter(|it| [it.directory_id, ANY].contains(&directory));
        let bar = match right {
            Some(object) => Some(self.bar(object)),
            None => self.own.get_mut(directory as usize),
        };
        if let Some(bar) = bar {
            bar.expected += 1;
            bar.found += u64::from(right.is_some());
        }
        for object in object.filter(|_| right.is_none()).into_iter().chain(copies) {
            self.bar(object).extra += 1;
        }
    }

    #[inline]
    fn bar(&mut self, object: &'a Object) -> &mut Directory {
        match self.own.get_mut(object.directory_id as usize) {
            Some(bar) => bar,
            None => self.others.entry(&object.directory).or_default(),
        }
    }

    pub fn into_directories(self) -> Vec<Directory> {
        let own = self
            .run
            .directories
            .iter()
            .zip(self.own)
            .map(|((name, time), bar)| (&**name, *time, bar));
        let others = self.others.into_iter().map(|(name, bar)| (name, None, bar));
        let mut all: Vec<_> =
            own.chain(others).filter(|it| it.2.expected + it.2.extra > 0).collect();
        all.sort_by_key(|&(name, ..)| name);
        // Most patterns sort as time does, which also places the directories that have no time.
        if !all.iter().filter_map(|it| it.1).is_sorted() {
            all.sort_by_key(|&(_, time, _)| (time.is_none(), time));
        }
        all.into_iter()
            .map(|(name, _, bar)| Directory { directory: name.to_owned(), ..bar })
            .collect()
    }
}
