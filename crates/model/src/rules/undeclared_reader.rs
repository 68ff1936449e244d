use super::{About, Level, Rule};
use crate::{Fault, SeamId};

pub const RULE: Rule = &About {
    name: "undeclared-reader",
    level: Level::Error,
    text: r#"A component reads a seam, and is not in the list of its readers in `seams.toml`. That list is kept by
hand, so that it owes nothing to the scan that it is compared with.

## Bad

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

`growth/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders"):
    print(json.loads(message.value)["id"])  # => error undeclared-reader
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
        message: format!("`{component}` reads `{seam}`, and is not in its list of readers"),
        label: "read here".to_owned(),
        related: Vec::new(),
        help: Some(format!("add \"{component}\" to `readers` in seams.toml")),
    }
}
