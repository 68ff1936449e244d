//! ALTER, DROP and RENAME.

use super::Parser;
use super::actions;
use super::create::is_constraint;
use super::cursor::{Cursor, parts};
use super::lex::{Token, TokenKind};
use super::options::unknown_option;
use crate::dialect::{Grammar, Views, is_among};
use crate::ir::{Alteration, Create, Element, Kind, TableName};
use crate::terms::{Constraint, Limit, TypeChange};

impl Parser<'_> {
    /// A dump sets such a column's default much later, and a dump that was split by table may have lost that.
    fn sequence_owner(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        let mut parts = self.dotted(&mut cursor)?;
        let filled = Alteration::Filled { column: parts.pop()?, filled: true };
        self.push(first, Kind::Alter(TableName::from_parts(parts)?, vec![filled]));
        Some(())
    }

    pub(super) fn alter(&mut self, tokens: &[Token]) -> Option<()> {
        let mut cursor = Cursor::new(&tokens[1..]);
        while cursor.eat_any("materialized foreign external dynamic iceberg ignore online") {}
        let object = cursor.take()?;
        cursor.eat("if exists");
        if object.is_any("database role user") {
            return if cursor.skip_past("set") { self.search_path(&tokens[0], cursor, true) } else { Some(()) };
        }
        if object.is("sequence") && cursor.skip_past("owned by") {
            self.sequence_owner(&tokens[0], cursor);
            return Some(());
        }
        if object.is_any("schema function procedure") {
            let name = self.table_name(&mut cursor)?;
            cursor.group();
            if cursor.eat("transfer") {
                cursor.eat("object ::");
                let moved = self.table_name(&mut cursor)?;
                self.push(
                    &tokens[0],
                    Kind::Alter(moved, vec![Alteration::Move { schema: Some(name.table), table: None }]),
                );
            } else if cursor.eat("rename to") {
                let new = self.ident(&mut cursor)?;
                let kind = if object.is("schema") {
                    Kind::MoveSchema(name.table, Some(new))
                } else {
                    Kind::RenameRoutine(name.table, new)
                };
                self.push(&tokens[0], kind);
            }
            return Some(());
        }
        if object.is("type") {
            self.alter_type(&tokens[0], cursor);
        } else if object.is("index") && cursor.has("rename to") {
            let mut cursor = cursor;
            let index = self.table_name(&mut cursor).filter(|_| cursor.eat("rename"))?;
            let change = self.constraint_change(cursor, Some(&index.table));
            self.push_limit(&tokens[0], Limit::Index(index, change));
        }
        if !object.is_any("table view") {
            const OTHERS: &str = "index sequence type domain extension default system trigger policy rule server \
                publication subscription aggregate operator statistics text tablespace group large event data routine \
                collation language session warehouse task pipe stage stream share account file package authorization login procedural";
            return object.is_any(OTHERS).then_some(());
        }
        let only = cursor.eat("only");
        let name = self.table_name(&mut cursor)?;
        cursor.eat("*");
        if object.is("view") && cursor.has("as") && !cursor.at(VERBS) {
            let mut create = Create { view: true, ..Create::named(name) };
            self.definition(&mut create, cursor, object);
            self.push(&tokens[0], Kind::Create(Box::new(create)));
            return Some(());
        }
        if cursor.eat("on cluster") {
            cursor.take();
        }
        // T-SQL says whether the rows that are there must meet a new constraint.
        let _ = cursor.eat("with check") || cursor.eat("with nocheck");
        let first_mention = self.statements.len();
        let mut alterations = Vec::new();
        let (mut verb, mut list) = (None, None::<Token>);
        for action in actions::split(cursor.rest, self.profile) {
            // What is left of a list that the action before has: `SET a = 1, b = 2`, or `DROP CONSTRAINT a, b`.
            if let Some(first) = list
                && !action[0].is_any(VERBS)
                && !action[0].is("column")
            {
                if first.is("set") && unknown_option(action).is_some() {
                    alterations.push(Alteration::Unknown(self.span_of(&action[0])));
                }
                continue;
            }
            // T-SQL and Snowflake say the verb once: `ADD a int, b int`.
            let repeated: Vec<Token> =
                verb.filter(|_| !action[0].is_any(VERBS)).into_iter().chain(action.iter().copied()).collect();
            let is_list = repeated[0].is_any("set unset reset update cluster order")
                || repeated[0].is_any("drop modify check nocheck")
                    && Cursor::new(&repeated).has_at(1, "constraint setting ttl partition");
            list = is_list.then_some(repeated[0]);
            verb = Some(repeated[0]).filter(|verb| verb.is_any("add drop alter modify"));
            if self.alteration(&name, &repeated, &mut alterations).is_none() {
                if !action.iter().any(|token| token.kind == TokenKind::Template) {
                    self.problem(&action[0], "this form of ALTER TABLE is not one that seamcheck knows");
                }
                alterations.push(Alteration::Unknown(self.span_of(&action[0])));
            }
        }
        if self.profile.alters_at_once() {
            alterations = actions::in_sequence(alterations, self.profile);
        }
        if only {
            let dropped = alterations.iter().filter_map(|alteration| {
                if let Alteration::Drop { column: name, .. } = alteration { Some(name.clone()) } else { None }
            });
            alterations.splice(..0, dropped.map(Alteration::Bequeath).collect::<Vec<_>>());
        }
        // A constraint sees the columns that the same statement adds. It names the table as it was, though.
        let mentions = self.statements.split_off(first_mention);
        let moves = alterations.iter().any(|alteration| matches!(alteration, Alteration::Move { .. }));
        if !alterations.is_empty() {
            self.push(&tokens[0], Kind::Alter(name, alterations));
        }
        self.statements.extend(mentions.into_iter().filter(|other| !moves || !matches!(other.kind, Kind::Mention(_))));
        Some(())
    }

    fn alteration(&mut self, table: &TableName, tokens: &[Token], out: &mut Vec<Alteration>) -> Option<()> {
        let mut cursor = Cursor::new(&tokens[1..]);
        let verb = tokens[0].text.to_ascii_lowercase();
        match verb.as_str() {
            "add" => self.addition(table, cursor, out)?,
            "drop" | "rename" if cursor.eat("constraint") => {
                self.push_limit(&tokens[0], Limit::Table(table.clone(), self.constraint_change(cursor, None)))
            }
            "drop"
                if cursor.at("primary foreign check partition unique")
                    || cursor.at("index key projection period clustering row search statistics")
                        && cursor.rest.len() > 1
                        && !cursor.has_at(1, "cascade restrict") => {}
            "drop" if cursor.at("(") || cursor.at("column columns") && cursor.has_at(1, "(") => {
                cursor.until("(");
                let columns = self.idents(cursor.group()?);
                out.extend(columns.into_iter().map(|column| Alteration::Drop { column, cascade: false }));
            }
            // Oracle hides the column for good.
            "set" if cursor.at("unused") => {
                let drop = [&[tokens[0].beside("DROP")], &tokens[2..]].concat();
                self.alteration(table, &drop, out)?
            }
            "swap" if cursor.eat("with") => {
                let (other, unknown) = (self.table_name(&mut cursor)?, Alteration::Unknown(self.span_of(&tokens[0])));
                self.push(&tokens[0], Kind::Alter(other, vec![unknown.clone()]));
                out.push(unknown);
            }
            "drop" => {
                cursor.eat("column");
                cursor.eat("if exists");
                out.push(Alteration::Drop { column: self.ident(&mut cursor)?, cascade: self.drops_views(cursor) });
                while cursor.eat_any("cascade restrict constraints") {}
                cursor.peek().is_none().then_some(())?;
            }
            "rename" if cursor.at("index key") && cursor.rest.len() > 3 => {}
            "rename" if cursor.eat_any("to as") => {
                let new = self.table_name(&mut cursor).filter(|_| cursor.peek().is_none())?;
                out.push(Alteration::Move { schema: new.schema.map(|schema| *schema), table: Some(new.table) });
            }
            "rename" => {
                cursor.eat("column");
                cursor.eat("if exists");
                let old = self.ident(&mut cursor).filter(|_| cursor.eat("to"))?;
                out.push(Alteration::Rename(old, self.ident(&mut cursor).filter(|_| cursor.peek().is_none())?));
            }
            "set" if cursor.eat("schema") => {
                out.push(Alteration::Move { schema: Some(self.ident(&mut cursor)?), table: None })
            }
            "alter" if cursor.at("constraint") || cursor.at("index check") && cursor.rest.len() > 2 => {}
            "alter" | "modify" if cursor.at("(") => {
                for part in parts(cursor.group()?, ",") {
                    self.alteration(table, &[&tokens[..1], part].concat(), out)?;
                }
            }
            "modify" if cursor.at("constraint setting ttl") || cursor.has_at(1, "by") => {}
            "modify" if cursor.at("query") && cursor.has_at(1, "select with") => return None,
            "change" | "modify" if self.changes_one_setting(cursor) => {
                self.alteration(table, &[&[tokens[0].beside("ALTER")], &tokens[1..]].concat(), out)?
            }
            "alter" => {
                cursor.eat("column");
                cursor.eat("if exists");
                let column = self.ident(&mut cursor)?;
                if cursor.eat("type") || cursor.eat("set data type") {
                    out.push(Alteration::Retype(column, self.data_type(cursor)));
                } else if cursor.eat("set not null") {
                    out.push(Alteration::NotNull { column, not_null: true });
                } else if cursor.eat("drop not null") {
                    out.push(Alteration::NotNull { column, not_null: false });
                } else if cursor.eat("set default null")
                    || cursor.eat("drop default")
                    || cursor.eat("drop identity")
                    || cursor.eat("drop expression")
                {
                    out.push(Alteration::Filled { column, filled: false });
                } else if cursor.eat("rename to") {
                    out.push(Alteration::Rename(column, self.ident(&mut cursor)?));
                } else if cursor.has("invisible") || cursor.has("hidden") {
                    out.push(Alteration::Unknown(column.span));
                } else if self.profile.grammar == Grammar::Tsql && !cursor.at("add drop") {
                    // It states the type anew, and whether the column takes NULL.
                    out.push(Alteration::Retype(column.clone(), self.data_type(cursor)));
                    out.push(Alteration::NotNull { column, not_null: cursor.has("not null") });
                } else if !COLUMN_SETTINGS.iter().any(|setting| cursor.eat(setting)) {
                    let mut value = cursor;
                    if let Some(default) = value.eat("set default").then(|| self.default(&column, value)).flatten() {
                        self.push_limit(&tokens[0], Limit::Table(table.clone(), default));
                    }
                    // SET DEFAULT, ADD GENERATED, or something unknown, after which an INSERT may not need it.
                    out.push(Alteration::Filled { column, filled: true });
                }
            }
            "change" | "modify" => {
                cursor.eat("column");
                cursor.eat("if exists");
                let old = if verb == "change" { Some(self.ident(&mut cursor)?) } else { None };
                let new = self.column(cursor.rest)?;
                out.extend(
                    old.filter(|old| old.name != new.name.name).map(|old| Alteration::Rename(old, new.name.clone())),
                );
                if ["invisible", "materialized", "alias"].iter().any(|word| Cursor::new(&cursor.rest[1..]).has(word)) {
                    out.push(Alteration::Unknown(new.name.span));
                }
                // Oracle's MODIFY may leave the type out.
                if !cursor.has_at(1, "not null default") {
                    out.push(Alteration::Retype(new.name.clone(), new.data_type.clone()));
                }
                out.push(Alteration::NotNull { column: new.name.clone(), not_null: new.not_null });
                // Only in MySQL does the new definition replace the whole of the old one.
                if new.filled || self.profile.grammar == Grammar::Mysql {
                    out.push(Alteration::Filled { column: new.name, filled: new.filled });
                }
            }
            "attach" | "detach" if self.profile.grammar != Grammar::Clickhouse && cursor.eat("partition") => {
                let child = self.table_name(&mut cursor)?;
                self.push(
                    &tokens[0],
                    Kind::Alter(child, vec![Alteration::Inherit { parent: table.clone(), attached: verb == "attach" }]),
                );
            }
            "inherit" => out.push(Alteration::Inherit { parent: self.table_name(&mut cursor)?, attached: true }),
            "no" if cursor.eat("inherit") => {
                out.push(Alteration::Inherit { parent: self.table_name(&mut cursor)?, attached: false })
            }
            // A setting may let a load add columns, as Snowflake's ENABLE_SCHEMA_EVOLUTION does.
            "set" if unknown_option(cursor.rest).is_some() && !cursor.at(TABLE_SETTINGS) => {
                out.push(Alteration::Unknown(self.span_of(&tokens[0])))
            }
            _ => tokens[0].is_any(VERBS).then_some(())?,
        }
        Some(())
    }

    /// Whether what follows CHANGE or MODIFY is what could follow ALTER, and no new definition of the column.
    fn changes_one_setting(&self, mut cursor: Cursor) -> bool {
        cursor.eat("column");
        while cursor.take().is_some() && cursor.eat(".") {}
        let Some(word) = cursor.take() else { return false };
        // Most of these words could be the column's new name, and MySQL has a type `SET('a', 'b')`.
        match word.text.to_ascii_lowercase().as_str() {
            _ if self.profile.grammar == Grammar::Mysql => false,
            "set" | "unset" | "drop" => !cursor.at("("),
            "comment" => cursor.peek().is_some_and(|text| text.kind == TokenKind::String),
            "first" => cursor.peek().is_none(),
            "type" | "after" | "sync" => self.profile.grammar == Grammar::Spark,
            _ => false,
        }
    }

    /// Whether a DROP takes the views on its object with it. In most engines, CASCADE is only about foreign keys.
    fn drops_views(&self, cursor: Cursor) -> bool {
        self.profile.views == Views::Frozen && cursor.has("cascade") && !cursor.has("cascade constraints")
    }

    fn addition(&mut self, table: &TableName, mut cursor: Cursor, out: &mut Vec<Alteration>) -> Option<()> {
        let first = *cursor.peek()?;
        let is_column = cursor.eat_any("column columns");
        cursor.eat("if not exists");
        // T-SQL's `ADD [CONSTRAINT name] DEFAULT value FOR column`.
        if !is_column && (cursor.at("default") || cursor.at("constraint") && cursor.has_at(2, "default")) {
            let at = cursor.rest.iter().rposition(|token| token.is("for"))?;
            let column = self.ident(&mut Cursor::new(&cursor.rest[at + 1..]))?;
            out.push(Alteration::Filled { column, filled: true });
            return Some(());
        }
        // MariaDB adds two hidden columns.
        if !is_column && cursor.eat("system versioning") {
            out.push(Alteration::Unknown(self.span_of(&first)));
            return Some(());
        }
        let is_other = cursor.at("partition") && (cursor.has_at(1, "( partitions") || cursor.has_at(2, "values"))
            || ["row access policy", "search optimization"].iter().any(|object| { cursor }.eat(object));
        if !is_column && is_other {
            return Some(());
        }
        if !is_column && is_constraint(cursor.rest) {
            self.constraint(&first, table, cursor);
        }
        let mut elements = Vec::new();
        let mut grouped = cursor;
        for definition in parts(grouped.group().unwrap_or(cursor.rest), ",") {
            self.element(definition, &mut elements);
        }
        // `ADD COLUMN {name} text` is still one column, which is worth more than knowing nothing.
        if let Some(column) = self.column(cursor.rest).filter(|column| column.name.is_dynamic()) {
            out.push(Alteration::Add(column));
            return Some(());
        }
        for element in elements {
            match element {
                Element::Column(column) => out.push(Alteration::Add(column)),
                Element::PrimaryKey(key) => out.push(Alteration::PrimaryKey(key)),
                Element::Constraint(constraint) => self.push_limit(&first, Limit::Table(table.clone(), constraint)),
                Element::Like { table: TableName { table: name, .. }, .. } | Element::Hidden(name) => {
                    out.push(Alteration::Unknown(name.span))
                }
                Element::Unknown(span) => out.push(Alteration::Unknown(span)),
            }
        }
        cursor.peek().map(drop)
    }

    pub(super) fn drop(&mut self, tokens: &[Token]) -> Option<()> {
        let mut cursor = Cursor::new(&tokens[1..]);
        while cursor.eat_any("materialized foreign temporary external dynamic iceberg") {}
        let object = cursor.take()?;
        cursor.eat("concurrently");
        let if_exists = cursor.eat("if exists");
        for part in parts(cursor.rest, ",").filter(|_| object.is_any("type index")) {
            let Some(name) = self.table_name(&mut Cursor::new(part)) else { continue };
            let limit = if object.is("type") {
                Limit::Type(name, TypeChange::Drop)
            } else {
                Limit::Index(name.clone(), Constraint::Drop(name.table.name))
            };
            self.push_limit(&tokens[0], limit);
        }
        let drops_columns = object.is_any("type domain") && cursor.has("cascade");
        if !drops_columns && !object.is_any("table tables view schema function procedure routine macro trigger") {
            return Some(());
        }
        let cascade = self.drops_views(cursor);
        for part in parts(cursor.rest, ",") {
            let mut cursor = Cursor::new(part);
            let name = self.table_name(&mut cursor)?;
            let kind = match object.text.to_ascii_lowercase().as_str() {
                "table" | "tables" | "view" => Kind::Drop { name, if_exists, cascade },
                "schema" => Kind::MoveSchema(name.table, None),
                "type" | "domain" => Kind::DropType(name.table),
                "trigger" => Kind::DropTrigger(name.table),
                _ => Kind::DropRoutine(name.table, cursor.group().map(super::routine::arity)),
            };
            self.push(&tokens[0], kind);
        }
        Some(())
    }

    /// T-SQL's `EXEC sp_rename 'table.old', 'new', 'COLUMN'`.
    pub(super) fn sp_rename(&mut self, tokens: &[Token]) -> Option<()> {
        let start = tokens.iter().position(|token| token.name().eq_ignore_ascii_case("sp_rename"))? + 1;
        let mut arguments = [None; 3];
        for (place, argument) in parts(&tokens[start..], ",").enumerate() {
            let named = ["@objname", "@newname", "@objtype"]
                .iter()
                .position(|name| argument[0].text.eq_ignore_ascii_case(name));
            *arguments.get_mut(named.filter(|_| argument.len() > 1).unwrap_or(place))? = argument.last();
        }
        let kind = arguments[2].map(|kind| kind.name().to_lowercase());
        if kind.as_ref().is_some_and(|kind| is_among(kind, "index database statistics userdatatype")) {
            return Some(());
        }
        let names = |argument: Option<&Token>| {
            let argument = argument.filter(|argument| argument.kind != TokenKind::Parameter)?;
            let text = argument.name();
            let name = |part: &str| self.ident_at(part.trim_matches(['[', ']', '"']), true, self.span_of(argument));
            Some(Vec::from_iter(text.split('.').map(name)))
        };
        let (Some(mut old), Some(new)) = (names(arguments[0]), names(arguments[1]).and_then(|mut new| new.pop()))
        else {
            self.unsettle(&[tokens, &[tokens[0].beside("rename")]].concat());
            return Some(());
        };
        // With no kind, `a.b` may be a table's column or a schema's table.
        let is_column = match kind {
            Some(kind) => kind == "column",
            None if old.len() == 2 && !self.profile.same(&old[0].name, self.profile.default_schema) => {
                self.unsettle(&[tokens, &[tokens[0].beside("rename")]].concat());
                return Some(());
            }
            None => old.len() > 2,
        };
        let alteration = if is_column {
            Alteration::Rename(old.pop()?, new)
        } else {
            Alteration::Move { schema: None, table: Some(new) }
        };
        self.push(&tokens[0], Kind::Alter(TableName::from_parts(old)?, vec![alteration]));
        Some(())
    }

    /// MySQL's `RENAME TABLE a TO b, c TO d`.
    pub(super) fn rename_tables(&mut self, tokens: &[Token]) -> Option<()> {
        let mut cursor = Cursor::new(tokens);
        cursor.take();
        // Oracle leaves out the word.
        (cursor.eat_any("table tables") || cursor.has_at(1, "to")).then_some(())?;
        for pair in parts(cursor.rest, ",") {
            let mut cursor = Cursor::new(pair);
            let old = self.table_name(&mut cursor).filter(|_| cursor.eat("to"))?;
            let new = self.table_name(&mut cursor)?;
            self.push(
                &tokens[0],
                Kind::Alter(
                    old,
                    vec![Alteration::Move { schema: new.schema.map(|schema| *schema), table: Some(new.table) }],
                ),
            );
        }
        Some(())
    }
}

/// The first words of ALTER TABLE's actions. Those not handled by name change no column.
const VERBS: &str = "add drop rename alter change modify set reset owner enable disable force no cluster replica \
    validate attach detach inherit options engine comment convert auto_increment algorithm lock default character \
    check nocheck unset update delete materialize truncate move rebuild switch charset collate row_format order \
    reorganize coalesce optimize analyze recluster suspend resume refresh compile";
/// What may follow `ALTER TABLE t SET`, beside the options of CREATE TABLE.
const TABLE_SETTINGS: &str = "logged unlogged without access fileformat";
/// What may follow `ALTER COLUMN c`, and changes neither whether it is there nor whether it needs a value.
const COLUMN_SETTINGS: [&str; 10] = [
    "set statistics",
    "set storage",
    "set compression",
    "set (",
    "reset (",
    "set options",
    "options",
    "comment",
    "set masking policy",
    "set tag",
];
