//! Which of an environment's values are kept. What is kept may be printed as the name of a seam.

use std::collections::BTreeMap;

use seamcheck_model::words::is_among;
use seamcheck_model::{Name, paths};

/// A variable with one of these words in its name is about a channel, unless it ends as a secret's name does.
const CHANNELS: &str = "topic topics queue queues channel channels stream streams exchange subscription routing";
const SECRETS: &str = "\
    password passwd pass pwd passphrase secret secrets token key apikey credential credentials auth salt signature cert \
    certificate private dsn webhook pin license";
/// These name something else, and one deployment's value for them would be taken for every deployment's.
const OTHERS: &str = "\
    db database schema dataset table sql postgres postgresql pg mysql user username host hostname port path dir directory \
    folder file bucket project region debug log level";

pub(super) fn may_name_channel(variable: &str) -> bool {
    let words: Vec<String> = paths::words(variable).collect();
    if words.iter().any(|word| is_among(word, CHANNELS)) {
        return words.ends_with(&["routing".into(), "key".into()])
            || words.last().is_some_and(|it| !is_among(it, SECRETS));
    }
    let is_secret = |word: &String| ["password", "secret", "token"].iter().any(|end| word.ends_with(end));
    !words.iter().any(|word| is_among(word, SECRETS) || is_among(word, OTHERS) || is_secret(word))
}

/// The name at the end of an ARN, or of the URL of a queue.
pub(crate) fn address(text: &str) -> Option<&str> {
    let mut parts = text.rsplit([':', '/']);
    let (name, account) = (parts.next()?, parts.next()?);
    let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
    let is_url = text.starts_with("https://sqs.") || text.starts_with("http") && (is_account || account == "queue");
    let is_arn =
        text.starts_with("arn:") && text.split(':').nth(2).is_some_and(|it| is_among(it, "sqs sns kinesis s3"));
    Some(name).filter(|name| (is_url || is_arn) && is_name(name))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.len() < 250 && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/,*#".contains(c))
}

/// A process's environment. A variable has `None` where it is set to something that is not known.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(crate) struct Variables {
    /// The path of the file that sets them.
    pub file: String,
    values: BTreeMap<Name, Option<Name>>,
}

impl Variables {
    pub fn of(file: &str) -> Variables {
        Variables { file: file.to_owned(), values: BTreeMap::new() }
    }

    pub fn get(&self, variable: &str) -> Option<Option<&str>> {
        self.values.get(variable).map(Option::as_deref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, Option<&str>)> {
        self.values.iter().map(|(variable, value)| (variable, value.as_deref()))
    }

    /// For a value as the file spells it.
    pub fn set(&mut self, variable: &str, value: Option<&str>) {
        if let Some(name) = value.and_then(address) {
            self.set_to_resource(variable, name.into());
        } else if !may_name_channel(variable) || value.is_some_and(|value| value.is_empty() || value.contains("://")) {
            self.values.remove(variable);
        } else {
            self.values.insert(variable.into(), value.filter(|value| is_name(value)).map(Name::new));
        }
    }

    /// For a value that is not known, and that means the same wherever it has this name.
    pub fn set_to_symbol(&mut self, variable: &str, symbol: Name) {
        if may_name_channel(variable) {
            self.set_to_resource(variable, symbol);
        }
    }

    pub fn set_to_resource(&mut self, variable: &str, name: Name) {
        self.values.insert(variable.into(), Some(name));
    }
}

/// The assignments in a file such as `.env`.
pub(super) fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
        if name.starts_with('#') { None } else { Some((name.trim(), value)) }
    })
}
