//! Reaching a server, from a JDBC URL and the options beside it.

use std::fmt;
use std::time::Duration;

use datafusion_common::{DataFusionError, Result};
use serde::{Deserialize, Serialize};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};

use super::tls::{self, Trust};
use firesteel_storage::Options;
use firesteel_storage::error::{io_failure, refusal};
use firesteel_storage::options::invalid;
use firesteel_storage::store::pending;

#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    hosts: Vec<(String, u16)>,
    database: String,
    user: String,
    password: Option<String>,
    trust: Trust,
    /// The authorities' certificates, which only the driver reads from their file.
    roots: Option<Vec<u8>>,
    connect_seconds: u64,
    /// Set when a session starts.
    settings: Vec<(String, String)>,
    /// The program's own SQL for that moment.
    opening: Option<String>,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = self.hosts.first().cloned().unwrap_or_default();
        write!(f, "postgresql://{host}:{port}/{}", self.database)
    }
}

impl Server {
    /// `timer` is the server's setting that `queryTimeout` becomes.
    pub fn new(options: &mut Options, timer: &str) -> Result<Self> {
        // The URL may hold a password, so no message repeats it.
        let url = options.take("url").unwrap_or_default();
        let (_, rest) = url.split_once("://").unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));
        options.extend(url::form_urlencoded::parse(query.as_bytes()));
        let host = |text: &str| {
            let (name, port) =
                text.rsplit_once(':').filter(|_| !text.ends_with(']')).unwrap_or((text, "5432"));
            let port = port.parse().ok().filter(|_| !text.contains('@'));
            let port = port.ok_or_else(|| {
                refusal("INVALID_OPTIONS", "In the url, expected HOST or HOST:PORT.")
            })?;
            Ok((name.trim_matches(['[', ']']).to_owned(), port))
        };
        let usual =
            if options.flag("ssl")? == Some(true) { Trust::VerifyFull } else { Trust::Prefer };
        let trust = options.parse("sslmode", str::parse)?.unwrap_or(usual);
        let roots = options
            .take("sslrootcert")
            .map(|path| std::fs::read(&path).map_err(|cause| invalid("sslrootcert", &path, cause)));
        let timeout =
            options.parse("queryTimeout", str::parse::<u64>)?.map(|seconds| format!("{seconds}s"));
        let settings = [
            ("search_path", options.take("currentSchema")),
            ("application_name", options.take("ApplicationName").or(Some("Firesteel".into()))),
            (timer, timeout),
        ];
        let user = options
            .take("user")
            .ok_or_else(|| refusal("INVALID_OPTIONS", "The option user is required."))?;
        let database = percent_encoding::percent_decode_str(database).decode_utf8_lossy();
        Ok(Self {
            hosts: hosts.split(',').map(host).collect::<Result<_>>()?,
            database: if database.is_empty() { user.clone() } else { database.into() },
            user,
            password: options.take("password"),
            trust,
            roots: roots.transpose()?,
            connect_seconds: options
                .parse("connectTimeout", str::parse)?
                .filter(|seconds| *seconds > 0)
                .unwrap_or(10),
            settings: settings
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                .collect(),
            opening: options.take("sessionInitStatement"),
        })
    }

    pub fn with_setting(mut self, name: &str, value: &str) -> Self {
        self.settings.push((name.to_owned(), value.to_owned()));
        self
    }

    pub async fn connect(&self) -> Result<Client> {
        let mut config = Config::new();
        for (host, port) in &self.hosts {
            config.host(host).port(*port);
        }
        self.password.iter().for_each(|password| _ = config.password(password));
        config
            .user(&self.user)
            .dbname(&self.database)
            .connect_timeout(Duration::from_secs(self.connect_seconds));
        // A server that falls silent fails the attempt within about a minute.
        config
            .keepalives_idle(Duration::from_secs(30))
            .keepalives_interval(Duration::from_secs(10))
            .keepalives_retries(3);
        config.ssl_mode(match self.trust {
            Trust::Disable => SslMode::Disable,
            Trust::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        let connector = tls::connector(self.trust, self.roots.as_deref())
            .map_err(|cause| invalid("sslrootcert", "…", cause))?;
        let (client, connection) =
            config.connect(connector).await.map_err(|cause| self.failure(cause))?;
        pending::runtime().spawn(connection);
        for (name, value) in &self.settings {
            client
                .execute("SELECT set_config($1, $2, false)", &[name, value])
                .await
                .map_err(|cause| self.failure(cause))?;
        }
        if let Some(statements) = &self.opening {
            client.batch_execute(statements).await.map_err(|cause| self.failure(cause))?;
        }
        Ok(client)
    }

    /// Bad data, broken rules, refused logins and wrong SQL would all repeat.
    pub fn failure(&self, cause: tokio_postgres::Error) -> DataFusionError {
        match cause.as_db_error() {
            Some(error)
                if ["0A", "22", "23", "28", "2B", "3D", "3F", "42"]
                    .contains(&&error.code().code()[..2]) =>
            {
                refusal("FAILED_JDBC", format!("{self:?} says: {error}"))
            }
            _ => {
                let causes =
                    std::iter::successors(Some(&cause as &dyn std::error::Error), |error| {
                        error.source()
                    });
                io_failure("use", format!("{self:?}"), itertools::join(causes, ": "))
            }
        }
    }
}

/// For the driver's calls, which block.
pub fn wait<T>(work: impl Future<Output = T>) -> T {
    pending::runtime().block_on(work)
}
