use super::{About, Level, Rule};
use crate::{Fault, Related, Span};

pub const RULE: Rule = &About {
    name: "type-mismatch",
    level: Level::Error,
    text: r#"PostgreSQL is sure to refuse an operation on these types. It may be a comparison, a UNION,
an assignment, or a function such as `sum`. A type that is not known gives no error, and nor
does one for which the estate creates a cast or an operator.

## Bad

`seams.toml`:
```toml
dialect = "postgres"
```

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id uuid PRIMARY KEY);
CREATE TABLE refunds (order_id text);
```

`reports/refunded.sql`:
```sql
SELECT count(*) FROM refunds JOIN orders ON id = order_id;  -- => error type-mismatch id
```

## Good

`seams.toml`:
```toml
dialect = "postgres"
```

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id uuid PRIMARY KEY);
CREATE TABLE refunds (order_id text);
```

`reports/refunded.sql`:
```sql
SELECT count(*) FROM refunds JOIN orders ON id = order_id::uuid;  -- => holds id
```
"#,
};

/// `columns` are the places that define those among the operands, each with its name and type.
pub fn fault(message: String, columns: &[(Span, &str, &str)]) -> Fault {
    let related = columns.iter().map(|(span, name, own)| Related::new(*span, format!("`{name}` is `{own}`")));
    Fault {
        rule: RULE,
        message,
        label: "the engine refuses this".to_owned(),
        related: related.collect(),
        help: Some("cast the value, or change the column's type".to_owned()),
    }
}
