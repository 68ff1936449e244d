use super::{About, Level, Rule};
use crate::Fault;

pub const RULE: Rule = &About {
    name: "invalid-ignore",
    level: Level::Warning,
    text: r#"An ignore comment lacks its reason, or names a rule that does not exist. It silences nothing.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint);
```

`reports/orders.sql`:
```sql
-- seamcheck: ignore[missing-column]  -- => warning invalid-ignore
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

pub fn fault(what_is_wrong: String) -> Fault {
    Fault {
        rule: RULE,
        message: what_is_wrong,
        label: "this silences nothing".to_owned(),
        related: Vec::new(),
        help: Some("write `seamcheck: ignore[RULE] reason`".to_owned()),
    }
}
