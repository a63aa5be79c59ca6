//! Parquet, of which only the id's column is decoded.

use std::io;

use bytes::Bytes;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::{Rows, damaged};
use crate::manifest::{Id, IdField};

const BATCH: usize = 8192;

pub fn read(content: Bytes, field: &IdField, rows: &mut Rows) -> io::Result<()> {
    let file = SerializedFileReader::new(content)?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    let found =
        columns.iter().position(|it| it.path().string() == field.path && it.max_rep_level() == 0);
    for index in 0..file.num_row_groups() {
        let (group, before) = (file.get_row_group(index)?, rows.keys.len());
        let level = found.map_or(0, |column| columns[column].max_def_level());
        match found.map(|column| group.get_column_reader(column)).transpose()? {
            Some(ColumnReader::Int32ColumnReader(column)) => {
                read_column(column, level, rows, |&number| Some(Id::Number(number.into())))
            }
            Some(ColumnReader::Int64ColumnReader(column)) => {
                read_column(column, level, rows, |&number| Some(Id::Number(number)))
            }
            Some(ColumnReader::ByteArrayColumnReader(column)) => {
                read_column(column, level, rows, text)
            }
            _ => (0..group.metadata().num_rows()).try_for_each(|_| rows.push(None)),
        }?;
        if (rows.keys.len() - before) as i64 != group.metadata().num_rows() {
            return Err(damaged("a row group has another length than its footer says"));
        }
    }
    Ok(())
}

fn text(bytes: &ByteArray) -> Option<Id<'_>> {
    bytes.as_utf8().ok().map(|text| Id::Text(text.into()))
}

/// A row has a value if its definition level is `level`.
fn read_column<T: DataType>(
    mut column: ColumnReaderImpl<T>,
    level: i16,
    rows: &mut Rows,
    id: impl Fn(&T::T) -> Option<Id<'_>>,
) -> io::Result<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    loop {
        levels.clear();
        values.clear();
        let (count, ..) = column.read_records(BATCH, Some(&mut levels), None, &mut values)?;
        if count == 0 {
            return Ok(());
        }
        let mut values = values.iter();
        for row in 0..count {
            let has_value = levels.get(row).is_none_or(|&own| own == level);
            rows.push(has_value.then(|| values.next().and_then(&id)).flatten().as_ref())?;
        }
    }
}
