//! The columns of a seed.

use csv_core::{ReadFieldResult, ReaderBuilder};
use seamcheck_model::{FileId, Name, Problem, Span};

/// This many records show whether the first is the header.
const SAMPLE: usize = 6;

type Record = Vec<(Name, Span)>;

/// The names in the header, each with its place, if they can be told. Also why dbt may read the file another way.
pub(crate) fn header(file: FileId, text: &str, delimiter: Option<&str>) -> (Option<Record>, Option<Problem>) {
    let problem = |message: String| Some(Problem { span: Span::new(file, 0..0), message, internal: false });
    let given = delimiter.and_then(|given| given.bytes().next()).unwrap_or(b',');
    let records = |delimiter: u8| records(file, text, delimiter).take(SAMPLE).collect::<Vec<_>>();
    let (sample, first_line) = (records(given), text.lines().next().unwrap_or(""));
    let Some(first) = sample.first() else { return (None, None) };
    if first_line.starts_with("sep=") || first_line.starts_with("```") {
        return (None, problem(format!("dbt would take the line `{first_line}` for this seed's header")));
    } else if first.len() == 1
        && let Some(other) = [b',', b';', b'\t', b'|'].into_iter().find(|other| first[0].0.contains(*other as char))
    {
        let why = format!("this seed seems to be separated by {:?}, and needs that as its `delimiter`", other as char);
        return (records(other).into_iter().next().map(named_apart), problem(why));
    }
    // An index that pandas wrote has no name.
    let has_gaps = first.iter().skip(1).filter(|(name, _)| name.is_empty()).count() * 2 >= first.len().max(2);
    if sample.iter().skip(1).any(|record| record.len() > first.len()) || has_gaps {
        return (None, problem("the first row of this seed is no header: it names too few of the columns".to_owned()));
    }
    (sample.into_iter().next().map(named_apart), None)
}

/// dbt loads a seed with agate, which calls a column that has no name by its letter, and numbers a second of one name.
fn named_apart(mut header: Record) -> Record {
    for index in 0..header.len() {
        let letter = char::from(b'a' + (index % 26) as u8);
        let given = &header[index].0;
        let name = if given.is_empty() { letter.to_string().repeat(index / 26 + 1) } else { given.to_string() };
        let (mut own, mut count) = (name.clone(), 1);
        while header[..index].iter().any(|(earlier, _)| *earlier == own) {
            count += 1;
            own = format!("{name}_{count}");
        }
        header[index].0 = own.into();
    }
    header
}

pub(crate) fn records(file: FileId, text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let (mut reader, mut field, mut at) = (ReaderBuilder::new().delimiter(delimiter).build(), [0; 1024], 0);
    std::iter::from_fn(move || {
        let (mut names, mut start, mut length) = (Vec::new(), at, 0);
        loop {
            let (result, read, written) = reader.read_field(&text.as_bytes()[at..], &mut field[length..]);
            (at, length) = (at + read, length + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull | ReadFieldResult::End => return None,
                ReadFieldResult::Field { record_end } => {
                    let name = std::str::from_utf8(&field[..length]).ok()?.trim();
                    let found = text.get(start..at)?.find(name);
                    let range = found.map_or(start..at, |found| start + found..start + found + name.len());
                    names.push((name.into(), Span::new(file, range)));
                    (start, length) = (at, 0);
                    if record_end {
                        return Some(names);
                    }
                }
            }
        }
    })
}
