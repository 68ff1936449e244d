//! Gives a payload that is made from a row the names of that row's columns.

use std::sync::Arc;

use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::FrameId;
use seamcheck_model::{Base, Cause, Columns, Doubt, FileId, Key, Shape};

/// The columns of each program's rows, where they are known.
pub(crate) trait Rows {
    fn of_query(&self, file: FileId, query: QueryId) -> Option<&Columns>;

    fn of_frame(&self, file: FileId, frame: FrameId) -> Option<&Columns>;

    /// The rows of tables that connectors send.
    fn captured(&self) -> &[super::captures::Capture];
}

/// Gives each record that began as a row the columns of its query or its frame. `file` is the program that sends it.
pub(super) fn filled(shape: &Shape, file: FileId, rows: &dyn Rows) -> Shape {
    match shape {
        Shape::Either(shapes) => Shape::Either(shapes.iter().map(|shape| filled(shape, file, rows)).collect()),
        Shape::List(item) => Shape::List(Box::new(filled(item, file, rows))),
        Shape::Record { span, keys, open, origin, removed } => {
            let mut keys: Vec<Key> =
                keys.iter().map(|key| Key { value: filled(&key.value, file, rows), ..key.clone() }).collect();
            let mut open = open.clone();
            let columns = match origin {
                Some(Base::Row(query)) => Some(rows.of_query(file, *query)),
                Some(Base::Frame(frame)) => Some(rows.of_frame(file, *frame)),
                Some(_) => {
                    return Shape::Record { span: *span, keys, open, origin: origin.clone(), removed: removed.clone() };
                }
                None => None,
            };
            match columns {
                Some(Some(columns)) => {
                    for column in
                        columns.list.iter().filter(|column| column.doubt.is_none() && !removed.contains(&column.name))
                    {
                        let value = Shape::Unknown(Doubt::new(Cause::Open, "what the column holds is not known"));
                        match keys.iter_mut().find(|key| key.name == column.name) {
                            Some(own) => (own.always, own.absent) = (true, false),
                            None => keys.push(Key {
                                listing: column.listing,
                                inputs: Some(column.fields()).filter(|fields| !fields.is_empty()).map(Arc::from),
                                ..Key::new(column.name.clone(), column.span, value)
                            }),
                        }
                    }
                    let doubt = columns
                        .open
                        .as_ref()
                        .map(|open| &open.doubt)
                        .or_else(|| columns.list.iter().find_map(|column| column.doubt.as_ref()));
                    open = open.or(doubt.map(|doubt| Doubt { cause: Cause::Open, ..doubt.clone() }));
                }
                Some(None) => {
                    open = Some(Doubt::new(Cause::Open, "the writer sends a row whose columns are not known").at(*span))
                }
                None => {}
            }
            Shape::record(*span, keys, open)
        }
        other => other.clone(),
    }
}
