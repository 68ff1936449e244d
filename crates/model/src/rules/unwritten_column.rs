use super::{About, Level, Rule};
use crate::{Column, Columns, Fault, Related};

pub const RULE: Rule = &About {
    name: "unwritten-column",
    level: Level::Error,
    text: r#"An INSERT leaves out a NOT NULL column that nothing fills: it has no default, is neither an
identity nor generated, and no trigger or rule can set it.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigserial PRIMARY KEY, amount integer, currency text NOT NULL);
```

`checkout/record.sql`:
```sql
INSERT INTO orders (amount) VALUES (5);  -- => error unwritten-column currency
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigserial PRIMARY KEY, amount integer, currency text NOT NULL);
```

`checkout/record.sql`:
```sql
INSERT INTO orders (amount, currency) VALUES (5, 'EUR');  -- => holds currency
```
"#,
};

pub fn fault(column: &Column, table: &Columns) -> Fault {
    Fault {
        rule: RULE,
        message: format!("INSERT leaves out `{}`, which {} requires", column.name, table.title),
        label: format!("no value for `{}`", column.name),
        related: vec![Related::new(column.span, "NOT NULL, and nothing fills it")],
        help: Some("write the column, or give it a default".to_owned()),
    }
}
