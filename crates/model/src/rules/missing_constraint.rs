use super::{About, Level, Rule};
use crate::{Fault, Related, Span};

pub const RULE: Rule = &About {
    name: "missing-constraint",
    level: Level::Error,
    text: r#"The columns of `ON CONFLICT` match no primary key, unique constraint or unique index. The engine
refuses the statement, whether or not any row conflicts.

## Bad

`db/migrations/1_stock.sql`:
```sql
CREATE TABLE stock (sku text, depot text, units integer, PRIMARY KEY (sku, depot));
```

`intake/count.sql`:
```sql
INSERT INTO stock (sku, depot, units) VALUES ('a', 'north', 1)
ON CONFLICT (sku) DO NOTHING;  -- => error missing-constraint
```

## Good

`db/migrations/1_stock.sql`:
```sql
CREATE TABLE stock (sku text, depot text, units integer, PRIMARY KEY (sku, depot));
```

`intake/count.sql`:
```sql
INSERT INTO stock (sku, depot, units) VALUES ('a', 'north', 1)
ON CONFLICT (depot, sku) DO NOTHING;  -- => holds sku
```
"#,
};

/// `keys` are those that the table has, each with what is to be said of it.
pub fn fault(table: &str, target: &str, keys: Vec<(Span, String)>) -> Fault {
    Fault {
        rule: RULE,
        message: format!("{table} has no unique index on ({target})"),
        label: "no such key".to_owned(),
        related: keys.into_iter().take(3).map(|(span, label)| Related::new(span, label)).collect(),
        help: Some("name all the columns of one key, or create a unique index on these".to_owned()),
    }
}
