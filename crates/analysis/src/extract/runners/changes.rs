//! What the changes in a changelog of Liquibase's do, where that is understood in full.

use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Declared, Operation};
use seamcheck_model::{Edit, FileId, Sources, Text};
use seamcheck_sql::{Frames, Profile, Script};

use super::is_among;
use super::liquibase::Element;

/// The attributes of a change that are modelled, or that have no bearing on which columns there are.
const UNDERSTOOD: &str = "afterColumn beforeColumn cascadeConstraints catalogName columnDataType columnName columnNames \
    constraintName defaultNullValue defaultValue defaultValueBoolean defaultValueComputed defaultValueConstraintName \
    defaultValueDate defaultValueNumeric defaultValueSequenceNext defaultOnNull fullDefinition generationType \
    ifNotExists incrementBy newColumnName newDataType newTableName oldColumnName oldTableName remarks replaceIfExists \
    schemaName splitStatements startWith stripComments tableName tablespace validate viewName comment clustered";

pub(super) enum Change {
    Operation(Operation),
    Sql(Text),
}

impl Change {
    pub fn script(&self, profile: &'static Profile) -> Script {
        match self {
            Change::Operation(operation) => Script::of_operation(operation, profile, false, Frames::default()),
            Change::Sql(text) => seamcheck_sql::parse(text, profile),
        }
    }
}

/// Liquibase quotes only a name of mixed case. One that has a property in it is not known.
fn label(element: &Element, attribute: &str) -> Option<Label> {
    let name = element.get(attribute).filter(|name| !name.contains("${"))?;
    let name = if name.contains(char::is_lowercase) { name.to_owned() } else { name.to_lowercase() };
    Some(Label::new(name, element.places[attribute]))
}

fn is_set(element: &Element, attribute: &str, value: &str) -> bool {
    element.get(attribute).is_some_and(|own| own.eq_ignore_ascii_case(value))
}

fn column(element: &Element) -> Option<Declared> {
    let is_required = |one: &Element| is_set(one, "nullable", "false") || is_set(one, "primaryKey", "true");
    let kind = element.get("type").unwrap_or("").to_ascii_lowercase();
    let filled = element.attributes.keys().any(|key| key.starts_with("defaultValue"))
        || ["autoIncrement", "computed"].iter().any(|key| element.get(key).is_some_and(|value| value != "false"))
        || ["serial", "${", "default", "identity", "generated", "auto_increment", " as "]
            .iter()
            .any(|it| kind.contains(it));
    let declared =
        Declared { name: label(element, "name")?, not_null: element.children.iter().any(is_required), filled };
    let is_key = element.children.iter().any(|one| is_set(one, "primaryKey", "true"));
    Some(if is_key && is_among(&kind, "int integer") { declared.as_integer_key() } else { declared })
}

/// `None` for a change that is not understood.
pub(super) fn of(change: &Element) -> Option<Vec<Change>> {
    let is_known = |key: &String| is_among(key, UNDERSTOOD) || key == "endDelimiter" && is_set(change, key, ";");
    if !change.attributes.keys().all(is_known) || change.text.as_str().contains("${") {
        return None;
    }
    let view = |start: &str, end: &str| {
        let mut text = Text::new(start, change.span);
        for part in table(change, "viewName")? {
            text.push(if text.as_str() == start { "" } else { "." }, change.span);
            text.push(&part.name, part.span);
        }
        text.push(end, change.span);
        text.append(&change.text);
        Some(vec![Change::Sql(text)])
    };
    let columns = || change.children.iter().filter(|child| child.name == "column");
    let (own, mut name) = (|| label(change, "columnName"), "tableName");
    let actions = match change.name.as_str() {
        "sql" => return Some(vec![Change::Sql(change.text.clone())]),
        "createView" if is_set(change, "fullDefinition", "true") => {
            return Some(vec![Change::Sql(change.text.clone())]);
        }
        "createView" if is_set(change, "replaceIfExists", "true") => return view("CREATE OR REPLACE VIEW ", " AS "),
        "createView" => return view("CREATE VIEW ", " AS "),
        "dropView" => return view("DROP VIEW ", ""),
        "createTable" if change.get("ifNotExists").is_none_or(|flag| flag == "false") => {
            vec![Action::Create(columns().map(column).collect::<Option<_>>()?, true)]
        }
        "addColumn" => columns().map(|one| column(one).map(Action::Add)).collect::<Option<_>>()?,
        "dropColumn" if columns().next().is_none() => vec![Action::Drop(own()?)],
        "dropColumn" => columns().map(|one| label(one, "name").map(Action::Drop)).collect::<Option<_>>()?,
        "renameColumn" => vec![Action::Rename(label(change, "oldColumnName")?, label(change, "newColumnName")?)],
        "dropTable" => vec![Action::DropTable],
        "renameTable" => {
            name = "oldTableName";
            vec![Action::RenameTable(label(change, "newTableName")?)]
        }
        "addNotNullConstraint" => vec![Action::NotNull(own()?, true)],
        "dropNotNullConstraint" => vec![Action::NotNull(own()?, false)],
        "addDefaultValue" | "addAutoIncrement" => vec![Action::Filled(own()?, true)],
        "dropDefaultValue" => vec![Action::Filled(own()?, false)],
        "modifyDataType" | "addPrimaryKey" => Vec::new(),
        _ => return None,
    };
    let table = table(change, name)?;
    let span = table.last()?.span;
    Some(
        actions.into_iter().map(|action| Change::Operation(Operation { span, table: table.clone(), action })).collect(),
    )
}

fn table(change: &Element, attribute: &str) -> Option<Vec<Label>> {
    let schema = if change.get("schemaName").is_some() { Some(label(change, "schemaName")?) } else { None };
    Some(schema.into_iter().chain([label(change, attribute)?]).collect())
}

/// The edit that gives a changelog one more changeset, which runs `sql`.
pub(super) fn appended(sources: &Sources, file: FileId, sql: &str) -> Option<Edit> {
    let (path, text, sql) = (sources.path(file), sources.text(file), sql.trim_end());
    let set = format!(
        r#"{{"changeSet": {{"id": "mutant", "author": "seamcheck", "changes": [{{"sql": {{"sql": {sql:?}}}}}]}}}}"#
    );
    let (at, added) = match path.rsplit('.').next()? {
        "xml" => {
            let set =
                format!("<changeSet id=\"mutant\" author=\"seamcheck\"><sql><![CDATA[{sql}]]></sql></changeSet>\n");
            (text.rfind("</databaseChangeLog")?, set)
        }
        "json" => (text.rfind(']')?, format!(", {set}")),
        _ => {
            let first = text.lines().find(|line| line.trim_start().starts_with("- "))?;
            (text.len(), format!("\n{}- {set}\n", &first[..first.find('-')?]))
        }
    };
    Some(Edit { path: path.to_owned(), range: at..at, text: added })
}
