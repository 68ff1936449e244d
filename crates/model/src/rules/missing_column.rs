use super::{About, Level, Rule};
use crate::{Columns, Fault, Related, SeamId};

pub const RULE: Rule = &About {
    name: "missing-column",
    level: Level::Error,
    text: r#"SQL, a result row, a data frame or an ORM model names a column that its source does not have. The
query fails, or Python raises, when that line runs.

It fires only when the columns of every relation in scope are known in full.

## Bad

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint, amount integer);
ALTER TABLE orders RENAME amount TO amount_cents;
```

`reports/orders.sql`:
```sql
SELECT amount FROM orders;  -- => error missing-column amount
```

## Good

`db/migrations/1_orders.sql`:
```sql
CREATE TABLE orders (id bigint, amount integer);
ALTER TABLE orders RENAME amount TO amount_cents;
```

`reports/orders.sql`:
```sql
SELECT amount_cents FROM orders;  -- => holds amount_cents
```
"#,
};

/// `name` is in none of `sources`, which are all closed. The seam is the one that used to have it, if any did.
pub fn fault(name: &str, sources: &[&Columns]) -> (Option<SeamId>, Fault) {
    let former = sources.iter().map(|source| (source, source.fate(name))).find(|(_, fate)| !fate.is_empty());
    let blamed = former.as_ref().map_or(sources, |(source, _)| std::slice::from_ref(*source));
    let mut titles: Vec<&str> = blamed.iter().map(|source| source.title.as_str()).collect();
    titles.dedup();
    let more = if titles.len() > 3 { " or the others in scope" } else { "" };
    titles.truncate(3);
    let mut fault = Fault {
        rule: RULE,
        message: format!("no column `{name}` in {}{more}", titles.join(" or ")),
        label: "no such column".to_owned(),
        related: Vec::new(),
        help: None,
    };
    let Some((_, fate)) = &former else {
        let names: Vec<&str> = sources
            .iter()
            .flat_map(|source| &source.list)
            .filter(|column| column.doubt.is_none())
            .map(|column| column.name.as_str())
            .collect();
        let defined = |source: &&Columns| Related::new(source.span, format!("{} is defined here", source.title));
        fault.related = sources.iter().take(3).map(defined).collect();
        fault.help = super::offer(name, &names, "column");
        let near = crate::nearest(name, names);
        let likeliest =
            sources.iter().find(|source| source.list.iter().any(|column| Some(column.name.as_str()) == near));
        return (likeliest.into_iter().chain(sources).find_map(|source| source.seam.clone()), fault);
    };
    for lost in fate {
        let label = lost.became.as_ref().map_or("dropped here".to_owned(), |new| format!("renamed to {new} here"));
        fault.related.push(Related::new(lost.span, label));
        fault.label =
            if lost.became.is_some() { "this column was renamed" } else { "this column was dropped" }.to_owned();
        fault.help = lost.became.as_ref().map(|new| format!("the column is now called `{new}`"));
    }
    (fate[0].seam.clone(), fault)
}

/// `name` is not among the `fields` of the struct at `path`, whose column is defined at `defined`.
pub fn of_struct(name: &str, path: &str, fields: &[&str], defined: crate::Span) -> Fault {
    Fault {
        rule: RULE,
        message: format!("no field `{name}` in the struct `{path}`"),
        label: "no such field".to_owned(),
        related: vec![Related::new(defined, "the struct's column is defined here")],
        help: super::offer(name, fields, "field"),
    }
}
