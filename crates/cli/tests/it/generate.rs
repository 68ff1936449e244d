//! Random schemas and statements. Every column is an integer, so that an engine can object to little but names.

use fastrand::Rng;

const COLUMNS: [&str; 9] = ["id", "a", "b", "c", "d", "e", "f", "g", "h"];
const TABLES: [&str; 7] = ["t0", "t1", "t2", "t3", "t4", "t5", "t6"];

/// A name in a FROM clause and the columns that it is believed to have. Only the engine knows for sure.
pub type Relation = (String, Vec<String>);

pub struct Generator {
    rng: Rng,
    postgres: bool,
    pub tables: Vec<Relation>,
    ctes: Vec<Relation>,
    aliases: usize,
}

impl Generator {
    pub fn new(seed: u64, postgres: bool) -> Generator {
        Generator { rng: Rng::with_seed(seed), postgres, tables: Vec::new(), ctes: Vec::new(), aliases: 0 }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn any_of(&mut self, names: &[&str]) -> String {
        names[self.rng.usize(..names.len())].to_owned()
    }

    /// Mostly one of `columns`, and now and then any name at all.
    fn column_of(&mut self, columns: &[String]) -> String {
        let name = if columns.is_empty() || self.chance(3) {
            self.any_of(&COLUMNS)
        } else {
            columns[self.rng.usize(..columns.len())].clone()
        };
        if self.chance(5) { name.to_uppercase() } else { name }
    }

    fn table(&mut self) -> Relation {
        self.tables[self.rng.usize(..self.tables.len())].clone()
    }

    fn definition(&mut self, name: &str) -> String {
        format!("{name} integer{}", self.any_of(&["", "", "", "", " NOT NULL", " NOT NULL DEFAULT 0", " DEFAULT 1"]))
    }

    pub fn create_table(&mut self, index: usize) -> String {
        let mut columns = COLUMNS[1..].to_vec();
        self.rng.shuffle(&mut columns);
        let count = self.rng.usize(2..5);
        let definitions: Vec<String> = columns[..count].iter().map(|name| self.definition(name)).collect();
        format!("CREATE TABLE {} (id integer PRIMARY KEY, {})", TABLES[index], definitions.join(", "))
    }

    pub fn migration(&mut self) -> String {
        let ((table, columns), new_table, new_column) =
            (self.table(), self.any_of(&TABLES), self.any_of(&COLUMNS[1..]));
        let column = self.column_of(&columns[1.min(columns.len())..]);
        match self.rng.u8(..if self.postgres { 14 } else { 10 }) {
            0 | 1 => format!("ALTER TABLE {table} RENAME COLUMN {column} TO {new_column}"),
            2 | 3 => format!("ALTER TABLE {table} ADD COLUMN {}", self.definition(&new_column)),
            4 => format!("ALTER TABLE {table} DROP COLUMN {column}{}", if self.postgres { " CASCADE" } else { "" }),
            5 => format!("ALTER TABLE {table} RENAME TO {new_table}"),
            6 => format!("DROP TABLE {table}{}", if self.postgres { " CASCADE" } else { "" }),
            7 => format!("CREATE TABLE {new_table} AS {}", self.select(&[], 1, None).0),
            8 => format!("CREATE VIEW {new_table} AS SELECT * FROM {table}"),
            9 => format!("CREATE VIEW {new_table} AS SELECT {column}, id AS {new_column} FROM {table}"),
            10 => format!(
                "CREATE TABLE {new_table} (LIKE {table}{})",
                self.any_of(&["", " INCLUDING ALL", " INCLUDING INDEXES"])
            ),
            11 => format!("CREATE TABLE {new_table} ({}) INHERITS ({table})", self.definition(&new_column)),
            _ => format!(
                "ALTER TABLE {table} ALTER {column} {}",
                self.any_of(&["SET NOT NULL", "DROP NOT NULL", "SET DEFAULT 1", "DROP DEFAULT"])
            ),
        }
    }

    fn reference(&mut self, scope: &[Relation]) -> String {
        let Some((alias, columns)) = self.rng.choice(scope) else { return "1".to_owned() };
        let column = self.column_of(columns);
        if self.chance(if scope.len() > 1 { 80 } else { 30 }) { format!("{alias}.{column}") } else { column }
    }

    fn value(&mut self, scope: &[Relation], depth: usize) -> String {
        let name = self.reference(scope);
        match self.rng.u8(..12) {
            0 => format!("{name} + {}", self.reference(scope)),
            1 => format!("coalesce({name}, 0)"),
            2 => format!("CASE WHEN {name} > 1 THEN 1 ELSE {} END", self.reference(scope)),
            3 => format!("CAST({name} AS integer)"),
            4 if depth > 0 => format!("({})", self.select(scope, depth - 1, Some(1)).0),
            _ => name,
        }
    }

    fn condition(&mut self, scope: &[Relation], depth: usize) -> String {
        let left = self.value(scope, 0);
        match self.rng.u8(..6) {
            0 if depth > 0 => format!("EXISTS ({})", self.select(scope, depth - 1, None).0),
            1 if depth > 0 => format!("{left} IN ({})", self.select(scope, depth - 1, Some(1)).0),
            2 => format!("{left} IS NOT NULL"),
            _ => format!("{left} = {}", self.value(scope, depth)),
        }
    }

    fn source(&mut self, left: &[Relation], outer: &[Relation], depth: usize) -> (String, Relation) {
        self.aliases += 1;
        let alias = format!("r{}", self.aliases);
        let (text, mut columns) = match self.rng.u8(..12) {
            0 | 1 if depth > 0 => {
                let lateral = self.postgres && self.chance(40);
                let (query, columns) =
                    self.select(&[outer, if lateral { left } else { &[] }].concat(), depth - 1, None);
                (format!("{}({query})", if lateral { "LATERAL " } else { "" }), columns)
            }
            2 => ("(VALUES (1, 2))".to_owned(), vec!["column1".to_owned(), "column2".to_owned()]),
            3 if self.postgres => ("generate_series(1, 3)".to_owned(), vec![alias.clone()]),
            4..8 if !self.ctes.is_empty() => self.ctes[self.rng.usize(..self.ctes.len())].clone(),
            _ if self.chance(5) => (self.any_of(&TABLES), Vec::new()),
            _ => self.table(),
        };
        if self.postgres && !columns.is_empty() && self.chance(8) {
            columns[0] = self.any_of(&COLUMNS);
            return (format!("{text} AS {alias} ({})", columns[0]), (alias, columns));
        }
        (format!("{text} AS {alias}"), (alias, columns))
    }

    fn sources(&mut self, outer: &[Relation], depth: usize) -> (String, Vec<Relation>) {
        let (mut text, first) = self.source(&[], outer, depth);
        let (mut relations, mut since_comma) = (vec![first], 0);
        while relations.len() < 3 && self.chance(40) {
            let (next, relation) = self.source(&relations, outer, depth);
            let shared = relation.1.iter().find(|column| relations[since_comma].1.contains(column)).cloned();
            relations.push(relation);
            text += &match (self.rng.u8(..6), shared) {
                (0, _) => {
                    since_comma = relations.len() - 1;
                    format!(", {next}")
                }
                (1, _) => format!(" NATURAL JOIN {next}"),
                (2 | 3, Some(shared)) => format!(" JOIN {next} USING ({})", self.column_of(&[shared])),
                _ => format!(" JOIN {next} ON {}", self.condition(&relations[since_comma..], 0)),
            };
        }
        (text, relations)
    }

    /// With a `width`, it has no star.
    fn items(
        &mut self,
        own: &[Relation],
        scope: &[Relation],
        depth: usize,
        width: Option<usize>,
    ) -> (String, Vec<String>) {
        let (mut items, mut names) = (Vec::new(), Vec::new());
        for _ in 0..width.unwrap_or_else(|| self.rng.usize(1..4)) {
            let (alias, columns) = &own[self.rng.usize(..own.len())];
            match self.rng.u8(..10) {
                0 if width.is_none() => {
                    items.push("*".to_owned());
                    names.extend(own.iter().flat_map(|(_, columns)| columns.clone()));
                }
                1 if width.is_none() && (self.postgres || alias.starts_with('r')) => {
                    items.push(format!("{alias}.*"));
                    names.extend(columns.clone());
                }
                2..6 => {
                    names.push(self.any_of(&COLUMNS));
                    items.push(format!("{} AS {}", self.value(scope, depth), names[names.len() - 1]));
                }
                _ => {
                    items.push(self.reference(scope));
                    names.extend(items[items.len() - 1].rsplit('.').next().map(str::to_lowercase));
                }
            }
        }
        (items.join(", "), names)
    }

    fn select(&mut self, outer: &[Relation], depth: usize, width: Option<usize>) -> (String, Vec<String>) {
        let (from, own) = self.sources(outer, depth);
        let scope = [&own, outer].concat();
        let (items, names) = self.items(&own, &scope, depth, width);
        let mut text = format!("SELECT {items} FROM {from}");
        if self.chance(50) {
            let on_output = self.chance(10).then(|| format!("{} > 0", self.column_of(&names)));
            text += &format!(" WHERE {}", on_output.unwrap_or_else(|| self.condition(&scope, depth)));
        }
        (text, names)
    }

    fn query(&mut self) -> String {
        let (from, scope) = self.sources(&[], 1);
        let (key, value) = (self.reference(&scope), self.value(&scope, 0));
        match self.rng.u8(..8) {
            0 => format!("SELECT {key} AS k, sum({value}) AS total FROM {from} GROUP BY {}", self.any_of(&["k", &key])),
            1 => format!(
                "SELECT {key}, sum({value}) OVER (PARTITION BY {} ORDER BY {key}) FROM {from}",
                self.reference(&scope)
            ),
            2 => {
                let (left, names) = self.select(&[], 1, None);
                let width = self.chance(80).then_some(names.len().max(1));
                format!(
                    "{left} {} {}",
                    self.any_of(&["UNION", "UNION ALL", "EXCEPT", "INTERSECT"]),
                    self.select(&[], 1, width).0
                )
            }
            3 => {
                let alias = self.any_of(&COLUMNS);
                format!(
                    "SELECT {value} AS {alias} FROM {from} ORDER BY {}",
                    self.any_of(&[&alias, &key, &format!("{alias} + 1")])
                )
            }
            _ => self.select(&[], 2, None).0,
        }
    }

    fn change(&mut self) -> String {
        let target = self.table();
        let ((table, columns), own) = (target.clone(), vec![target]);
        let (from, source) = self.source(&[], &[], 1);
        let (both, column) = ([own[0].clone(), source.clone()], self.column_of(&columns));
        let mut listed: Vec<String> = columns.iter().filter(|_| self.rng.u8(..4) > 0).cloned().collect();
        listed.extend(
            Some(self.column_of(&[]))
                .filter(|extra| listed.is_empty() || self.rng.u8(..8) == 0 && !listed.contains(&extra.to_lowercase())),
        );
        let ones = |count: usize| vec!["1"; count.max(1)].join(", ");
        let slip = if self.chance(15) { self.rng.usize(..3) } else { 1 };
        let (listed, values) = (listed.join(", "), ones(listed.len() + slip - 1));
        let text = match self.rng.u8(..9) {
            0 => format!("INSERT INTO {table} VALUES ({})", ones((columns.len() + slip).saturating_sub(1))),
            // SQLite does not look at DO UPDATE where no conflict is possible.
            1 if listed.starts_with("id") => format!(
                "INSERT INTO {table} ({listed}) VALUES ({values}) ON CONFLICT (id) DO UPDATE SET {column} = excluded.{}",
                self.column_of(&columns)
            ),
            1..=3 => format!("INSERT INTO {table} ({listed}) VALUES ({values})"),
            4 => format!(
                "UPDATE {table} SET {column} = {} FROM {from} WHERE {}",
                self.value(&both, 1),
                self.condition(&both, 1)
            ),
            5 => format!("UPDATE {table} SET {column} = {} WHERE {}", self.value(&own, 1), self.condition(&own, 1)),
            6 if self.postgres => {
                let (on, set, new) = (self.condition(&both, 0), self.value(&both, 0), self.value(&[source], 0));
                return format!(
                    "MERGE INTO {table} USING {from} ON {on} WHEN MATCHED THEN UPDATE SET {column} = {set} WHEN NOT MATCHED AND 1 = 0 THEN INSERT ({column}) VALUES ({new})"
                );
            }
            7 => return format!("CREATE INDEX fresh ON {table} ({column}) WHERE {} > 0", self.column_of(&columns)),
            _ => format!("DELETE FROM {table} WHERE {}", self.condition(&own, 1)),
        };
        if self.chance(30) { format!("{text} RETURNING {}", self.column_of(&columns)) } else { text }
    }

    pub fn statement(&mut self) -> String {
        self.ctes.clear();
        if self.chance(35) {
            return self.change();
        }
        let mut ctes = Vec::new();
        while ctes.len() < 2 && self.chance(35) {
            let (name, (query, columns)) = (format!("w{}", ctes.len()), self.select(&[], 1, None));
            ctes.push(format!("{name} AS ({query})"));
            self.ctes.push((name, columns));
        }
        // SQLite does not look inside a CTE that nothing uses.
        let uses: String = self.ctes.iter().map(|(name, _)| format!(", {name}")).collect();
        if ctes.is_empty() {
            self.query()
        } else {
            format!("WITH {} SELECT q.* FROM ({}) AS q{uses}", ctes.join(", "), self.query())
        }
    }
}
