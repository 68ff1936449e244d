use super::{About, Level, Rule};
use crate::{Fault, Related, Span};

pub const RULE: Rule = &About {
    name: "ambiguous-column",
    level: Level::Error,
    text: r#"An unqualified name belongs to two relations in scope, so the engine refuses the query. Adding a
column to one table is enough to break a join that used to work.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint, shop_id bigint);
CREATE TABLE shops (id bigint);
```

`reports/orders.sql`:
```sql
SELECT id FROM orders o JOIN shops s ON s.id = shop_id;  -- => error ambiguous-column id
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint, shop_id bigint);
CREATE TABLE shops (id bigint);
```

`reports/orders.sql`:
```sql
SELECT o.id FROM orders o JOIN shops s ON s.id = shop_id;  -- => holds id
```
"#,
};

/// `owners` has, for each match, the relation's name in the query and the place that names its column.
pub fn fault(name: &str, owners: &[(&str, Span)]) -> Fault {
    let mut spellings: Vec<String> = owners.iter().map(|(owner, _)| format!("`{owner}.{name}`")).collect();
    spellings.dedup();
    Fault {
        rule: RULE,
        message: format!("column `{name}` is ambiguous"),
        label: "more than one column in scope has this name".to_owned(),
        related: owners
            .iter()
            .map(|(owner, span)| Related::new(*span, format!("`{owner}` has it from here")))
            .collect(),
        help: (spellings.len() > 1).then(|| format!("write {}", spellings.join(" or "))),
    }
}
