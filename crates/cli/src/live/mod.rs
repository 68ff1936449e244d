//! Reads the columns of a live PostgreSQL database: one connection, one read-only transaction.
//!
//! An error is always in our own words. A password with an `@` or a space in it can end up in the host, the user or
//! the database's name, and so in whatever the driver or the server says.

mod address;
mod tls;

use std::error::Error;
use std::time::Duration;

use seamcheck_contracts::snapshot::Snapshot;
use seamcheck_model::Dialect;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, SimpleQueryMessage};

use address::Address;

const TO_CONNECT: Duration = Duration::from_secs(15);
const TO_ANSWER: Duration = Duration::from_secs(300);

/// From the catalog, because information_schema lacks materialised views, and lists only those of a table's columns
/// that the role may use, which would pass for all of them.
const COLUMNS: &str = "BEGIN READ ONLY;
SELECT n.nspname, c.relname, a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod),
       pg_catalog.has_schema_privilege(n.oid, 'USAGE')
       AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE, REFERENCES')
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname !~ '^(pg_|information_schema$|_timescaledb_)'
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend d
                  WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
ORDER BY c.oid, a.attnum;
ROLLBACK";

pub struct Seen {
    pub snapshot: Snapshot,
    /// The tables that are there, and that the role may not use.
    pub withheld: Vec<(String, String)>,
}

/// The error is the cause.
pub fn read(url: &str) -> Result<Seen, String> {
    let address = Address::parse(url)?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string())?;
    let seen = runtime.block_on(async {
        let limit = address.config.get_connect_timeout().copied().unwrap_or(TO_CONNECT);
        let late = |limit: Duration| format!("the server did not answer within {} s", limit.as_secs());
        let client = tokio::time::timeout(limit, connect(&address)).await.map_err(|_| late(limit))??;
        let answer =
            tokio::time::timeout(TO_ANSWER, client.simple_query(COLUMNS)).await.map_err(|_| late(TO_ANSWER))?;
        let mut seen = Seen {
            snapshot: Snapshot { dialect: Some(Dialect::Postgres), ..Snapshot::default() },
            withheld: Vec::new(),
        };
        for message in answer.map_err(|error| cause(&error))? {
            let SimpleQueryMessage::Row(row) = message else { continue };
            let [schema, table, column, kind, is_visible] =
                [0, 1, 2, 3, 4].map(|index| row.try_get(index).ok().flatten().unwrap_or("").to_owned());
            match is_visible.as_str() {
                "t" => seen.snapshot.tables.entry((schema, table)).or_default().push((column, kind)),
                _ => seen.withheld.push((schema, table)),
            }
        }
        seen.withheld.dedup();
        // Lets the connection say goodbye, so that the server does not log it as lost.
        drop(client);
        tokio::task::yield_now().await;
        Ok(seen)
    });
    runtime.shutdown_background();
    seen
}

/// The driver would try a rejected password again at each of a host's addresses, so the socket is opened here.
async fn connect(address: &Address) -> Result<Client, String> {
    let (config, mut last) = (&address.config, "the address names no host".to_owned());
    let unreachable = |error: std::io::Error| match error.raw_os_error() {
        Some(_) => format!("the server cannot be reached: {}", error.kind()),
        None => "the server cannot be reached: its name is not known".to_owned(),
    };
    for (index, host) in config.get_hosts().iter().enumerate() {
        let port = config.get_ports().get(index).or(config.get_ports().first()).copied().unwrap_or(5432);
        let opened = match host {
            Host::Tcp(name) => {
                let at = config.get_hostaddrs().get(index).map_or(name.clone(), ToString::to_string);
                match tokio::net::TcpStream::connect((at, port)).await {
                    Ok(socket) => return log_in(socket, name, config.clone(), address).await,
                    Err(error) => error,
                }
            }
            #[cfg(unix)]
            Host::Unix(folder) => {
                match tokio::net::UnixStream::connect(folder.join(format!(".s.PGSQL.{port}"))).await {
                    Ok(socket) => {
                        return log_in(socket, "localhost", config.clone().ssl_mode(SslMode::Disable).clone(), address)
                            .await;
                    }
                    Err(error) => error,
                }
            }
        };
        last = unreachable(opened);
    }
    Err(last)
}

async fn log_in<S>(socket: S, host: &str, config: tokio_postgres::Config, address: &Address) -> Result<Client, String>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let mut tls = tokio_postgres_rustls::MakeRustlsConnect::new(tls::client(address)?);
    let tls =
        MakeTlsConnect::<S>::make_tls_connect(&mut tls, host).map_err(|_| "the host's name is not valid for TLS")?;
    let (client, connection) = config.connect_raw(socket, tls).await.map_err(|error| cause(&error))?;
    tokio::spawn(connection);
    Ok(client)
}

fn cause(error: &tokio_postgres::Error) -> String {
    let of_tls = error
        .source()
        .and_then(|inner| inner.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref::<rustls::Error>());
    let inner = error.source().map(ToString::to_string).unwrap_or_default();
    match (error.code(), of_tls) {
        (Some(&SqlState::INVALID_PASSWORD), _) => "the server rejected the user or the password",
        (Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION), _) => {
            "the server rejected the login: there is no such role, or pg_hba.conf does not let it in"
        }
        (Some(&SqlState::INVALID_CATALOG_NAME), _) => "the server has no such database",
        (Some(&SqlState::INSUFFICIENT_PRIVILEGE), _) => "the role may not connect to the database, or read its catalog",
        (Some(&SqlState::TOO_MANY_CONNECTIONS), _) => "the server has too many connections",
        (Some(&SqlState::CANNOT_CONNECT_NOW), _) => "the server is starting or stopping",
        (Some(code), _) => return format!("the server refused, with SQLSTATE {}", code.code()),
        (_, Some(rustls::Error::InvalidCertificate(why))) => {
            return format!("the server's TLS certificate is not trusted: {}", tls::fault(why));
        }
        (_, Some(_)) => "the TLS handshake failed",
        _ if inner.contains("does not support TLS") => "the address requires TLS, and the server does not offer it",
        _ if inner.contains("password missing") => "the server wants a password, and the address has none",
        _ => "the server closed the connection, or is not PostgreSQL",
    }
    .to_owned()
}
