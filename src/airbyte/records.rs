//! RECORD lines: the envelope and the added columns, around fields that are JSON already.

use std::io::{self, IoSlice, Write};
use std::ops::Range;

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::json;

use super::StreamId;
use super::line::to_line;

/// The cursor of every incremental stream: it rises over all records and runs.
pub const CURSOR: &str = "_ab_cdc_cursor";
/// When the change was read.
pub const UPDATED_AT: &str = "_ab_cdc_updated_at";
/// Set on a record that stands for a deleted row.
pub const DELETED_AT: &str = "_ab_cdc_deleted_at";

/// Each record takes two slices, and one system call takes 1,024.
const RECORDS_PER_WRITE: usize = 500;

/// The columns that a stream's records get on top of the source's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddedColumns {
    None,
    Cursor,
    CursorAndDeletes,
}

/// Records of one stream.
pub struct Records {
    /// What the records' `fields` point into. It is dropped once they are written.
    pub bytes: Box<dyn AsRef<[u8]> + Send>,
    pub records: Vec<Record>,
    pub added: AddedColumns,
    /// The first record's cursor; each next record's is one more.
    pub first_cursor: i64,
}

/// One record.
pub struct Record {
    /// JSON members without the braces; empty if there are none.
    pub fields: Range<usize>,
    /// Fields that are null because their value could not be converted.
    pub nulled: Vec<String>,
    pub deleted: bool,
}

impl Records {
    /// Writes the lines. The fields go from where they lie, without a copy.
    pub(super) fn write(
        &self,
        stream: &StreamId,
        now: DateTime<Utc>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let envelope = Envelope::new(stream, self.added, now);
        let bytes = (*self.bytes).as_ref();
        // A joint is all between two records' fields: one's end and the next one's beginning.
        let (mut joints, mut ends) = (Vec::new(), Vec::new());
        let mut cursors = self.first_cursor..;
        for chunk in self.records.chunks(RECORDS_PER_WRITE) {
            joints.clear();
            ends.clear();
            for (record, cursor) in chunk.iter().zip(&mut cursors) {
                joints.extend_from_slice(envelope.head.as_bytes());
                ends.push(joints.len());
                envelope.close(record, cursor, &mut joints)?;
            }
            let mut slices = Vec::with_capacity(2 * chunk.len() + 1);
            let mut start = 0;
            for (record, &end) in chunk.iter().zip(&ends) {
                slices.push(IoSlice::new(&joints[start..end]));
                slices.push(IoSlice::new(&bytes[record.fields.clone()]));
                start = end;
            }
            slices.push(IoSlice::new(&joints[start..]));
            write_all(out, &mut slices)?;
        }
        Ok(())
    }
}

/// The parts of a line that a batch's records share.
struct Envelope {
    head: String,
    /// The added columns up to the cursor's digits, for a live row and for a deleted one.
    added: Option<[String; 2]>,
    emitted_at: String,
}

impl Envelope {
    fn new(stream: &StreamId, added: AddedColumns, now: DateTime<Utc>) -> Self {
        let namespace = stream
            .namespace
            .as_ref()
            .map(|n| format!(r#""namespace":{},"#, to_line(n)));
        let head = format!(
            r#"{{"type":"RECORD","record":{{"stream":{},{}"data":{{"#,
            to_line(&stream.name),
            namespace.unwrap_or_default(),
        );
        let time = json!(now.to_rfc3339_opts(SecondsFormat::Micros, true));
        let added = match added {
            AddedColumns::None => None,
            AddedColumns::Cursor => Some([(); 2].map(|()| format!(r#""{CURSOR}":"#))),
            AddedColumns::CursorAndDeletes => Some([&json!(null), &time].map(|deleted_at| {
                format!(r#""{UPDATED_AT}":{time},"{DELETED_AT}":{deleted_at},"{CURSOR}":"#)
            })),
        };
        let emitted_at = format!(r#"}},"emitted_at":{}"#, now.timestamp_millis());
        Self {
            head,
            added,
            emitted_at,
        }
    }

    fn close(&self, record: &Record, cursor: i64, line: &mut Vec<u8>) -> io::Result<()> {
        if let Some(added) = &self.added {
            if !record.fields.is_empty() {
                line.push(b',');
            }
            line.extend_from_slice(added[usize::from(record.deleted)].as_bytes());
            serde_json::to_writer(&mut *line, &cursor)?;
        }
        line.extend_from_slice(self.emitted_at.as_bytes());
        if !record.nulled.is_empty() {
            let change = |field| json!({"field": field, "change": "NULLED", "reason": "SOURCE_SERIALIZATION_ERROR"});
            let changes: Vec<_> = record.nulled.iter().map(change).collect();
            write!(line, r#","meta":{}"#, to_line(&json!({"changes": changes})))?;
        }
        line.extend_from_slice(b"}}\n");
        Ok(())
    }
}

fn write_all(out: &mut impl Write, mut slices: &mut [IoSlice<'_>]) -> io::Result<()> {
    while !slices.is_empty() {
        match out.write_vectored(slices) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut slices, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_lines_with_rising_cursors_delete_marks_and_change_notes() {
        let record = |fields, nulled: &[&str], deleted| Record {
            fields,
            nulled: nulled.iter().map(|field| field.to_string()).collect(),
            deleted,
        };
        let records = Records {
            bytes: Box::new(r#""A":null"#),
            records: vec![record(0..8, &["A"], false), record(0..0, &[], true)],
            added: AddedColumns::CursorAndDeletes,
            first_cursor: 7,
        };
        let stream = StreamId {
            name: "a\"b".into(),
            namespace: Some("S".into()),
        };
        let mut out = Vec::new();
        records
            .write(&stream, DateTime::from_timestamp(1, 0).unwrap(), &mut out)
            .unwrap();
        insta::assert_snapshot!(String::from_utf8(out).unwrap(), @r#"
        {"type":"RECORD","record":{"stream":"a\"b","namespace":"S","data":{"A":null,"_ab_cdc_updated_at":"1970-01-01T00:00:01.000000Z","_ab_cdc_deleted_at":null,"_ab_cdc_cursor":7},"emitted_at":1000,"meta":{"changes":[{"field":"A","change":"NULLED","reason":"SOURCE_SERIALIZATION_ERROR"}]}}}
        {"type":"RECORD","record":{"stream":"a\"b","namespace":"S","data":{"_ab_cdc_updated_at":"1970-01-01T00:00:01.000000Z","_ab_cdc_deleted_at":"1970-01-01T00:00:01.000000Z","_ab_cdc_cursor":8},"emitted_at":1000}}
        "#);
    }

    #[test]
    fn no_name_can_break_a_line() {
        let name = "a\u{85}b\u{2028}c\u{2029}";
        let stream = StreamId {
            name: name.into(),
            namespace: Some(name.into()),
        };
        let records = Records {
            bytes: Box::new(""),
            records: vec![Record {
                fields: 0..0,
                nulled: vec![name.into()],
                deleted: false,
            }],
            added: AddedColumns::None,
            first_cursor: 0,
        };
        let mut line = Vec::new();
        records.write(&stream, Utc::now(), &mut line).unwrap();
        let line = String::from_utf8(line).unwrap();
        assert_eq!(line.matches(r"a\u0085b\u2028c\u2029").count(), 3, "{line}");
    }
}
