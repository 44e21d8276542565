//! Which PostgreSQL server a URL names, and how to sign in there. The names and their variables are libpq's.

use std::collections::HashMap;

use baton_protocol::Secret;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::tls;
use crate::{Error, Result};

/// Each parameter, and the variable that gives it where the URL does not.
const PARAMETERS: [(&str, &str); 12] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("options", "PGOPTIONS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

pub(super) type Parameters = HashMap<&'static str, String>;

pub(crate) struct Server {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Server {
    pub(crate) fn at(url: &Secret) -> Result<Self> {
        Self::with(parameters(url.expose()).map_err(|cause| Error::BadUrl(url.scrub(&cause)))?)
            .map_err(Error::BadUrl)
    }

    fn with(mut given: Parameters) -> Result<Self, String> {
        let (mode, tls) = tls::settings(&given)?;
        given.retain(|name, _| !name.starts_with("ssl"));
        given.entry("host").or_insert_with(|| "localhost".to_owned());
        let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        let pairs: String =
            given.iter().map(|(name, value)| format!("{name}='{}' ", quoted(value))).collect();
        let mut config: Config = pairs.parse().map_err(|error| super::cause(&error))?;
        config.ssl_mode(mode).application_name("baton");
        Ok(Self { config, tls })
    }
}

fn parameters(url: &str) -> Result<Parameters, String> {
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err("this one has another scheme".to_owned());
    }
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let parts = [
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", &port),
        ("dbname", url.path().trim_start_matches('/')),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
    ];
    let parts = parts.map(|(name, part)| (name, percent_decode_str(part).decode_utf8_lossy().into_owned()));
    let variables = PARAMETERS.map(|(name, variable)| (name, std::env::var(variable).unwrap_or_default()));
    let mut query = Vec::new();
    for (name, value) in url.query_pairs() {
        match PARAMETERS.iter().find(|(known, _)| *known == name) {
            Some((name, _)) => query.push((*name, value.into_owned())),
            // Passing it over could leave the connection less safe than was asked for.
            None if name.starts_with("ssl") => return Err(format!("{name} is not supported")),
            None => tracing::warn!(%name, "a parameter of the database's URL is not used"),
        }
    }
    Ok(variables.into_iter().chain(parts).chain(query).filter(|(_, value)| !value.is_empty()).collect())
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::{Host, SslMode};

    use super::*;

    fn config(url: &str) -> Result<Config> {
        Server::at(&Secret::from(url)).map(|server| server.config)
    }

    #[test]
    fn a_password_may_hold_anything() {
        let config =
            config("postgres://ann:it%27s%20%5C%20host=x%40@[::1]:6432/bots?sslmode=require&schema=x")
                .unwrap();

        assert_eq!(config.get_password(), Some(br"it's \ host=x@".as_slice()));
        assert_eq!(
            (config.get_hosts(), config.get_ports()),
            ([Host::Tcp("::1".into())].as_slice(), [6432].as_slice())
        );
        assert_eq!((config.get_dbname(), config.get_ssl_mode()), (Some("bots"), SslMode::Require));
    }

    #[test]
    fn a_wrong_parameter_is_named_and_the_password_is_not() {
        for (query, named) in [
            ("sslmode=strict", "sslmode"),
            ("sslcrl=list.pem", "sslcrl"),
            ("port=many", "port"),
            ("sslrootcert=/no/such.pem", "/no/such.pem"),
            ("sslrootcert=system&sslmode=require", "verify-full"),
            ("sslcert=client.pem", "sslkey"),
        ] {
            let refusal =
                config(&format!("postgres://ann:swordfish@db/bots?{query}")).unwrap_err().to_string();
            assert!(refusal.contains(named) && !refusal.contains("swordfish"), "{refusal}");
        }
    }
}
