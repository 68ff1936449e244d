use super::{About, Level, Rule};
use crate::Fault;

pub const RULE: Rule = &About {
    name: "unused-ignore",
    level: Level::Warning,
    text: r#"An ignore comment matches nothing. Left in place, it would hide the next real finding on its line.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint);
```

`reports/orders.sql`:
```sql
-- seamcheck: ignore[missing-column] the loader adds it  -- => warning unused-ignore
SELECT id FROM orders;
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint);
```

`reports/orders.sql`:
```sql
-- seamcheck: ignore[missing-column] the loader adds it
SELECT id, loaded_at FROM orders;  -- => holds id
```
"#,
};

pub fn fault(target: &str) -> Fault {
    Fault {
        rule: RULE,
        message: format!("`ignore[{target}]` matches nothing"),
        label: "nothing to ignore".to_owned(),
        related: Vec::new(),
        help: Some("remove the comment".to_owned()),
    }
}
