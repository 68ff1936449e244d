use super::{About, Level, Rule};
use crate::{Fault, SeamId};

pub const RULE: Rule = &About {
    name: "vanished-reader",
    level: Level::Error,
    text: r#"A component is in the list of a seam's readers in `seams.toml`, and no read of it is found there.
Either it has stopped reading, or it reads in a way that is not seen, and so is not checked.

## Bad

`seams.toml`:
```toml
[seams."topic:orders"]
readers = ["shop"]  # => error vanished-reader
```

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

KafkaProducer().send("orders", json.dumps({"id": 1}))
```

## Good

`seams.toml`:
```toml
[seams."topic:orders"]
readers = ["billing"]
```

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

KafkaProducer().send("orders", json.dumps({"id": 1}))
```

`billing/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders"):
    print(json.loads(message.value)["id"])  # => holds id
```
"#,
};

pub fn fault(seam: &SeamId, component: &str) -> Fault {
    Fault {
        rule: RULE,
        message: format!("`{component}` is listed as a reader of `{seam}`, and no read of it is found there"),
        label: "listed here".to_owned(),
        related: Vec::new(),
        help: Some("if it has stopped reading, take it off the list; else `seamcheck explain` shows leads".to_owned()),
    }
}
