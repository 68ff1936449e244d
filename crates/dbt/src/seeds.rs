//! The columns of a seed.

use csv_core::{ReadFieldResult, ReaderBuilder};
use seamcheck_model::{FileId, Name, Span};

/// The names in the first record, each with its place. `None` if there is none.
pub(crate) fn header(file: FileId, text: &str, delimiter: Option<&str>) -> Option<Vec<(Name, Span)>> {
    let mut reader =
        ReaderBuilder::new().delimiter(delimiter.and_then(|given| given.bytes().next()).unwrap_or(b',')).build();
    let (mut names, mut field, mut at) = (Vec::new(), [0; 1024], 0);
    let (mut start, mut length) = (0, 0);
    loop {
        let (result, read, written) = reader.read_field(&text.as_bytes()[at..], &mut field[length..]);
        (at, length) = (at + read, length + written);
        match result {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::OutputFull | ReadFieldResult::End => return None,
            ReadFieldResult::Field { record_end } => {
                let name = std::str::from_utf8(&field[..length]).ok()?.trim();
                let range = text
                    .get(start..at)?
                    .find(name)
                    .map_or(start..at, |found| start + found..start + found + name.len());
                names.push((name.into(), Span::new(file, range)));
                (start, length) = (at, 0);
                if record_end {
                    return Some(names);
                }
            }
        }
    }
}
