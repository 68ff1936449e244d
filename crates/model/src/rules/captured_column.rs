use super::{About, Level, Rule};
use crate::{Column, Columns, Fault, Lost, Related};

pub const RULE: Rule = &About {
    name: "captured-column",
    level: Level::Warning,
    text: r#"A subquery's table has lost a column, and the name now means a column of the query around it. The
statement still runs, and its condition has another meaning. Qualify the name to say which
table is meant.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (order_id integer);
CREATE TABLE refunds (order_id integer);
```

`db/migrations/2_rename.sql`:
```sql
ALTER TABLE refunds RENAME order_id TO sale_id;
```

`jobs/purge.sql`:
```sql
DELETE FROM orders WHERE order_id IN (
    SELECT order_id FROM refunds  -- => warning captured-column order_id
);
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (order_id integer);
CREATE TABLE refunds (order_id integer);
```

`db/migrations/2_rename.sql`:
```sql
ALTER TABLE refunds RENAME order_id TO sale_id;
```

`jobs/purge.sql`:
```sql
DELETE FROM orders WHERE order_id IN (
    SELECT sale_id FROM refunds  -- => holds sale_id
);
```
"#,
};

/// `lost` is what became of the name in `inner`, and `outer` is the column that it now means.
pub fn fault(inner: &Columns, lost: &Lost, outer: &Column) -> Fault {
    let fate = lost.became.as_ref().map_or("dropped here".to_owned(), |new| format!("renamed to {new} here"));
    let remedy = lost.became.as_ref().map_or(String::new(), |new| format!("use `{new}`, or "));
    Fault {
        rule: RULE,
        message: format!("{} has lost `{}`, so this now means the outer query's column", inner.title, lost.name),
        label: "taken from the outer query".to_owned(),
        related: vec![Related::new(lost.span, fate), Related::new(outer.span, "it now means this")],
        help: Some(format!("{remedy}qualify the name if the outer column is meant")),
    }
}
