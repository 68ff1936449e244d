//! An address as libpq takes it: a URL, or `key=value` pairs.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use regex::Regex;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

/// The settings that the driver does not know, or does not know all the values of.
const OWN: &str = "sslmode|sslrootcert|sslcert|sslkey";

pub(super) struct Address {
    pub config: Config,
    /// Those of [`OWN`] that are set, in the address or by their `PG` variables.
    pub tls: BTreeMap<String, String>,
}

impl Address {
    /// The error has no part of the address in it.
    pub fn parse(text: &str) -> Result<Address, String> {
        let variable =
            |name: &str| std::env::var(format!("PG{}", name.to_uppercase())).ok().filter(|value| !value.is_empty());
        let mut tls: BTreeMap<String, String> =
            OWN.split('|').filter_map(|key| Some((key.to_owned(), variable(key)?))).collect();
        let text = text.trim();
        let rest = match text.split_once("://").filter(|(scheme, _)| !scheme.contains('=')) {
            // SQLAlchemy's addresses name a driver too.
            Some((scheme, rest)) if matches!(scheme.split('+').next(), Some("postgres" | "postgresql")) => {
                let (base, query) =
                    rest.rsplit_once('?').filter(|(_, query)| !query.contains('@')).unwrap_or((rest, ""));
                let is_own = |pair: &&str| OWN.split('|').any(|key| pair.split('=').next() == Some(key));
                let (own, others): (Vec<&str>, Vec<&str>) = query.split('&').partition(is_own);
                let decoded = |(key, value): (&str, &str)| {
                    (key.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned())
                };
                tls.extend(own.into_iter().filter_map(|pair| pair.split_once('=')).map(decoded));
                format!("postgresql://{base}?{}", others.join("&"))
            }
            Some(_) => {
                return Err(
                    "it is not a postgresql:// address; for another engine, use --from with an export".to_owned()
                );
            }
            None => {
                let pair = Regex::new(r"(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))").expect("a valid pattern");
                let without_own = pair.replace_all(text, |found: &regex::Captures| {
                    if OWN.split('|').all(|key| key != &found[1]) {
                        return found[0].to_owned();
                    }
                    tls.insert(
                        found[1].to_owned(),
                        found.get(2).or(found.get(3)).map_or("", |value| value.as_str()).to_owned(),
                    );
                    String::new()
                });
                without_own.into_owned()
            }
        };
        let malformed = "it is not a valid address, or has a setting that is not supported; in a URL, a password's punctuation is percent-encoded";
        let mut config: Config = rest.parse().map_err(|_| malformed)?;
        config.ssl_mode(match tls.get("sslmode").map(String::as_str) {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if tls.get("sslrootcert").is_none_or(|roots| roots != "system") => {
                SslMode::Prefer
            }
            None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err("its sslmode is not disable, prefer, require, verify-ca or verify-full".to_owned()),
        });
        if let Some(password) = variable("password").filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("seamcheck");
        }
        Ok(Address { config, tls })
    }
}
