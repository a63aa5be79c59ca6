//! When the sink uploads, and so which records share an object.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::data::Schema;
use crate::error::unmodelled;
use crate::time::span;
use crate::{Error, Layout, Place, Settings, SinkRecord};

#[derive(Clone, Debug)]
pub(crate) struct Triggers {
    pub flush_size: usize,
    pub interval: Option<i64>,
    pub on_directory_change: bool,
    pub schedule: Option<i64>,
    max_open: Option<usize>,
}

impl Triggers {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        let mut positive =
            |key| Ok::<_, Error>(settings.number::<i64>(key)?.filter(|&number| number > 0));
        let (flush_size, max_open) =
            (positive("flush.size")?, positive("partitioner.max.open.files")?);
        let (interval, schedule) =
            (positive("rotate.interval.ms")?, positive("rotate.schedule.interval.ms")?);
        if schedule.is_some() && !settings.has("timezone") {
            return Err(
                settings.invalid("timezone", "must be set along with rotate.schedule.interval.ms")
            );
        }
        if !settings.text_or("schema.compatibility", "NONE")?.eq_ignore_ascii_case("NONE") {
            return Err(
                settings.unmodelled("schema.compatibility", "projects values onto other schemas")
            );
        }
        Ok(Self {
            flush_size: flush_size
                .ok_or_else(|| settings.invalid("flush.size", "must be set, and positive"))?
                as usize,
            interval,
            on_directory_change: settings.flag("rotate.file.on.partition.change", true)?,
            schedule,
            max_open: max_open.map(|max| max as usize),
        })
    }

    pub fn describe(&self, is_by_time: bool) -> String {
        let mut when =
            vec![format!("flush.size={} is reached in its Kafka partition", self.flush_size)];
        if let Some(interval) = self.interval.filter(|_| is_by_time) {
            let or_elsewhere =
                if self.on_directory_change { " or in another directory" } else { "" };
            when.push(format!("a record comes that is {} later{or_elsewhere}", span(interval)));
        }
        when.extend(
            self.schedule.map(|schedule| {
                format!("the worker's clock passes a multiple of {}", span(schedule))
            }),
        );
        format!("when {}", when.join(", or "))
    }
}

/// Records that are uploaded together, each as the `T` that it was pushed with.
#[derive(Clone, Debug, PartialEq)]
pub struct Object<T> {
    /// As [`Layout::keys`] gives them.
    pub keys: Vec<String>,
    /// In the order of their offsets.
    pub records: Vec<T>,
}

/// What the sink holds for one Kafka partition since its last upload.
#[derive(Debug)]
struct Writer<T> {
    open: BTreeMap<String, (Option<Arc<Schema>>, Object<T>)>,
    count: usize,
    first_time: Option<i64>,
    last_directory: String,
}

impl<T> Default for Writer<T> {
    fn default() -> Self {
        Self { open: BTreeMap::new(), count: 0, first_time: None, last_directory: String::new() }
    }
}

impl<T> Writer<T> {
    fn upload(&mut self) -> impl Iterator<Item = Object<T>> + use<T> {
        std::mem::take(self).open.into_values().map(|(_, object)| object)
    }

    fn must_upload_before(
        &self,
        record: &SinkRecord,
        place: &Place,
        triggers: &Triggers,
    ) -> Result<bool, Error> {
        let by_content = match self.open.get(&place.directory) {
            Some((schema, _)) if schema.is_some() != record.value.schema.is_some() => {
                return Err(unmodelled(
                    "a directory that gets values both with and without a schema",
                ));
            }
            Some((schema, _)) => *schema != record.value.schema,
            None => triggers.max_open.is_some_and(|max| self.open.len() >= max),
        };
        let by_time = triggers.interval.zip(place.time.zip(self.first_time)).is_some_and(
            |(interval, (time, first))| {
                time.wrapping_sub(first) >= interval
                    || triggers.on_directory_change && place.directory != self.last_directory
            },
        );
        Ok(by_content || by_time)
    }
}

/// Follows a run of stored records, from [`Sink::rotation`](crate::Sink::rotation).
///
/// `rotate.schedule.interval.ms` never fires here: it goes by the worker's clock.
#[derive(Debug)]
pub struct Rotation<'a, T> {
    layout: &'a Layout,
    triggers: &'a Triggers,
    writers: BTreeMap<(String, i32), Writer<T>>,
}

impl<'a, T> Rotation<'a, T> {
    pub(crate) fn new(layout: &'a Layout, triggers: &'a Triggers) -> Self {
        Self { layout, triggers, writers: BTreeMap::new() }
    }

    /// Takes the next stored record of its partition, and returns the objects that this uploads.
    pub fn push(
        &mut self,
        record: &SinkRecord,
        place: &Place,
        item: T,
    ) -> Result<Vec<Object<T>>, Error> {
        let writer = self.writers.entry((record.topic.clone(), record.partition)).or_default();
        let mut uploads = Vec::new();
        if writer.must_upload_before(record, place, self.triggers)? {
            uploads.extend(writer.upload());
        }
        let (_, object) = writer.open.entry(place.directory.clone()).or_insert_with(|| {
            (
                record.value.schema.clone(),
                Object { keys: self.layout.keys(record, &place.directory), records: Vec::new() },
            )
        });
        object.records.push(item);
        writer.count += 1;
        writer.first_time = writer.first_time.or(place.time);
        writer.last_directory.clone_from(&place.directory);
        if writer.count >= self.triggers.flush_size {
            uploads.extend(writer.upload());
        }
        Ok(uploads)
    }

    /// The objects that the sink would still hold.
    pub fn into_open(self) -> Vec<Object<T>> {
        self.writers.into_values().flat_map(|mut writer| writer.upload()).collect()
    }
}
