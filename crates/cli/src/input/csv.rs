//! A table with a header line. Each row becomes a JSON object of strings.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use franker_testdata::json;

use super::cells::{Cells, Row};
use super::values::{Found, Values, respell};
use super::{Format, Taken};
use crate::console::counted;
use crate::load::Outlet;

const SEPARATORS: [u8; 4] = *b",;\t|";
const TITLE_ADVICE: &str = "if the header is further down, give --header-line";

pub struct Csv {
    values: Values,
    given_separator: Option<u8>,
    /// How many lines come before the header.
    title_lines: u64,
    file: FileState,
    json: Vec<u8>,
}

#[derive(Default)]
struct FileState {
    lines_skipped: u64,
    cells: Option<Cells>,
    /// Whether the header had one column, and so showed no separator.
    is_separator_unknown: bool,
    /// By a line before the header.
    named_separator: Option<u8>,
    /// The earlier lines of a header that has several.
    header_text: Vec<u8>,
    header: Option<Header>,
}

struct Header {
    names: Vec<String>,
    /// What comes before each cell in the JSON, with the quotes on both sides.
    labels: Vec<Vec<u8>>,
    /// The key's column, and the time's.
    wanted: [Option<usize>; 2],
}

impl Csv {
    pub fn new(values: Values, separator: Option<u8>, header_line: u64) -> Self {
        Self {
            values,
            given_separator: separator,
            title_lines: header_line - 1,
            file: FileState::default(),
            json: Vec::new(),
        }
    }

    fn take_header(&mut self, line: &[u8]) -> Result<Taken> {
        let file = &mut self.file;
        if file.lines_skipped < self.title_lines {
            file.lines_skipped += 1;
            return Ok(Taken::Whole);
        }
        let mut text = std::mem::take(&mut file.header_text);
        let is_first_line = text.is_empty();
        if is_first_line && line.trim_ascii().is_empty() {
            return Ok(Taken::Whole);
        }
        // Excel's way to name the separator.
        if is_first_line && let &[b's', b'e', b'p', b'=', separator @ ..0x80] = line {
            file.named_separator = Some(separator);
            return Ok(Taken::Whole);
        }
        text.extend_from_slice(line);
        if is_first_line || memchr::memchr_iter(b'"', line).count() % 2 == 1 {
            let known = self.given_separator.or(file.named_separator);
            let separator = known.map_or_else(|| find_separator(&text), |it| Ok(Some(it)))?;
            let new_cells = |skips_spaces| Cells::new(separator.unwrap_or(b','), skips_spaces);
            let mut cells =
                new_cells(new_cells(false).split(&text)?.is_some_and(|row| row.is_spaced()));
            if let Some(row) = cells.split(&text)? {
                if !is_blank(&row) {
                    file.header = Some(Header::new(&row, &self.values)?);
                    (file.cells, file.is_separator_unknown) = (Some(cells), separator.is_none());
                }
                return Ok(Taken::Whole);
            }
        }
        text.push(b'\n');
        file.header_text = text;
        Ok(Taken::Part)
    }
}

impl Format for Csv {
    fn restart(&mut self) {
        self.file = FileState::default();
    }

    fn is_in_header(&self) -> bool {
        self.file.header.is_none()
    }

    #[inline]
    fn take(&mut self, line: &[u8], outlet: &mut Outlet<'_>) -> Result<Taken> {
        let FileState { cells: Some(cells), header: Some(header), is_separator_unknown, .. } =
            &mut self.file
        else {
            return self.take_header(line);
        };
        let Some(row) = cells.split(line)? else { return Ok(Taken::Part) };
        if is_blank(&row) {
            return Ok(Taken::Whole);
        }
        ensure!(
            !(*is_separator_unknown
                && !line.contains(&b'"')
                && line.iter().any(|byte| SEPARATORS.contains(byte))),
            "the row has a separator, but the header has none: give --separator or, {TITLE_ADVICE}"
        );
        header.check(&row)?;
        header.write_json(&row, &mut self.json);
        let found =
            |at: usize| header.wanted[at].map_or(Found::Missing, |it| Found::Cell(row.cell(it)));
        self.values.send(&self.json, true, [found(0), found(1)], outlet).map(|()| Taken::Whole)
    }
}

impl Header {
    fn new(row: &Row<'_>, values: &Values) -> Result<Self> {
        let (wanted, fields) = (values.fields(), values.schema_fields());
        let mut names: Vec<_> =
            row.cells().map(|name| respell(name.trim(), &fields).to_owned()).collect();
        // Spreadsheets save empty columns at the end.
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let mut seen = HashSet::new();
        for (name, number) in names.iter().zip(1..) {
            ensure!(!name.is_empty(), "column {number} has no name; {TITLE_ADVICE}");
            ensure!(seen.insert(name), "two columns are called '{name}'");
        }
        let find = |wanted: &str| {
            let wanted = respell(wanted, &names);
            names.iter().position(|name| name == wanted).with_context(|| {
                format!(
                    "there is no column '{wanted}' among {:.300}; {TITLE_ADVICE}",
                    names.join(", ")
                )
            })
        };
        let wanted = [wanted[0].map(find).transpose()?, wanted[1].map(find).transpose()?];
        let label = |(at, name): (usize, &String)| {
            let mut label = Vec::from(if at == 0 { "{" } else { "\"," });
            json::write_string(name, &mut label);
            [&label, &b":\""[..]].concat()
        };
        Ok(Self { labels: names.iter().enumerate().map(label).collect(), names, wanted })
    }

    #[inline]
    fn check(&self, row: &Row<'_>) -> Result<()> {
        let (cells, columns) = (row.cells().len(), self.names.len());
        if cells < columns || (columns..cells).any(|at| !row.cell(at).trim_ascii().is_empty()) {
            let [cells, columns] =
                [(cells, "cell"), (columns, "column")].map(|it| counted(it.0 as u64, it.1));
            bail!("the row has {cells}, but the header names {columns}; {TITLE_ADVICE}");
        }
        let is_header =
            columns > 1 && row.cells().zip(&self.names).all(|(cell, name)| cell == name);
        ensure!(!is_header, "the row repeats the header");
        Ok(())
    }

    #[inline]
    fn write_json(&self, row: &Row<'_>, out: &mut Vec<u8>) {
        out.clear();
        for (label, cell) in self.labels.iter().zip(row.cells()) {
            out.extend_from_slice(label);
            if row.is_plain {
                out.extend_from_slice(cell.as_bytes());
            } else {
                out.pop();
                json::write_string(cell, out);
                out.pop();
            }
        }
        out.extend_from_slice(b"\"}");
    }
}

#[inline]
fn is_blank(row: &Row<'_>) -> bool {
    row.cells().all(|cell| cell.trim_ascii().is_empty())
}

/// The one separator that the header has outside quotes.
fn find_separator(header: &[u8]) -> Result<Option<u8>> {
    let has = |separator: &u8| {
        header.split(|&byte| byte == b'"').step_by(2).any(|it| it.contains(separator))
    };
    let mut found = SEPARATORS.into_iter().filter(has);
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => {
            bail!("the header has both {:?} and {:?}: give --separator", one as char, other as char)
        }
        (one, _) => Ok(one),
    }
}
