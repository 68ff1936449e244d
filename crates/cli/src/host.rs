//! Where a repository's code can be read in a browser.

use std::path::Path;

use crate::git::Git;

/// A repository's web address, or a template of the address of a line.
#[derive(Clone)]
pub struct Host(String);

impl Host {
    /// The error says what is wrong with it.
    pub fn parse(url: &str) -> Result<Host, String> {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        match rest.and_then(|rest| rest.split('/').next()) {
            None | Some("") => Err("this is not a web address, such as https://github.com/acme/shop".to_owned()),
            Some(host) if host.contains('@') => {
                Err("this address has a login in it, which the page would show".to_owned())
            }
            Some(_) => Ok(Host(url.trim_end_matches('/').trim_end_matches(".git").to_owned())),
        }
    }

    /// From the remote called `origin`. It differs between clones, so it is only ever suggested or written down.
    pub fn of_origin(root: &Path) -> Option<Host> {
        let url = Git(root).line(&["config", "--get", "remote.origin.url"]).ok()?;
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
        };
        let host = authority.rsplit('@').next()?;
        // An SSH port is not the web's.
        let host = if url.starts_with("http") { host } else { host.split(':').next()? };
        Host::parse(&format!("https://{host}/{}", path.trim_start_matches('/'))).ok().filter(|_| host.contains('.'))
    }

    pub fn url(&self) -> &str {
        &self.0
    }

    pub fn is_gitlab(&self) -> bool {
        self.0.split('/').nth(2).is_some_and(|host| host.contains("gitlab"))
    }

    /// `acme/shop`.
    pub fn name(&self) -> Option<&str> {
        self.0.splitn(4, '/').nth(3).filter(|_| !self.0.contains('{'))
    }

    /// With `{commit}`, `{path}` and `{line}` in it.
    pub fn template(&self) -> String {
        let host = self.0.split('/').nth(2).unwrap_or("");
        let rest = match host {
            _ if self.0.contains("{path}") => "",
            "bitbucket.org" => "/src/{commit}/{path}#lines-{line}",
            "codeberg.org" => "/src/commit/{commit}/{path}#L{line}",
            _ if self.is_gitlab() => "/-/blob/{commit}/{path}#L{line}",
            _ => "/blob/{commit}/{path}#L{line}",
        };
        format!("{}{rest}", self.0)
    }
}
