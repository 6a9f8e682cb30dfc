//! A server's URL, and the TLS that it calls for. Unlike libpq, this never accepts a certificate unchecked.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) const CONNECT_WAIT: Duration = Duration::from_secs(5);
/// A server that has vanished without closing its connections is noticed after about this long.
const SILENCE: Duration = Duration::from_secs(15);

pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// `rest` follows the scheme. No error repeats any of it but a file's name, since it may hold a password.
    pub fn parse(rest: &str) -> Result<Self, String> {
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (own, others): (Vec<_>, Vec<_>) =
            query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let own =
            |name: &str| form_urlencoded::parse(own.join("&").as_bytes()).into_owned().find(|(key, _)| key == name);
        let misspelt = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of @:/?% in the password \
                        percent-encoded, and only the options that docs/scaling.md lists";
        let mut config: Config = format!("postgres:{place}?{}", others.join("&")).parse().map_err(|_| misspelt)?;
        if place.matches('@').count() > 1
            || config.get_hosts().is_empty()
            || place.contains('@') && config.get_user().is_none()
        {
            return Err(misspelt.into());
        }
        let is_local = config.get_hostaddrs().iter().all(IpAddr::is_loopback)
            && config.get_hosts().iter().all(|host| match host {
                Host::Tcp(name) => {
                    name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
                }
                #[cfg(unix)]
                Host::Unix(_) => true,
            });
        let roots = own("sslrootcert").map(|(_, path)| path).filter(|path| path != "system");
        config.ssl_mode(match own("sslmode").as_ref().map_or("prefer", |(_, mode)| mode) {
            "disable" => SslMode::Disable,
            "allow" | "prefer" if is_local && roots.is_none() => SslMode::Disable,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err("sslmode is disable, require or verify-full".into()),
        });
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let (wait, name) = (config.get_connect_timeout().copied(), config.get_application_name().map(str::to_owned));
        config.connect_timeout(wait.unwrap_or(CONNECT_WAIT)).application_name(name.as_deref().unwrap_or("conversant"));
        config.keepalives_idle(SILENCE / 3).keepalives_interval(SILENCE / 3).tcp_user_timeout(SILENCE);
        let is_plain = config.get_ssl_mode() == SslMode::Disable;
        Ok(Self { config, tls: MakeRustlsConnect::new(trusting(roots.as_deref(), is_plain)?) })
    }

    pub fn name(&self) -> String {
        let host = match &self.config.get_hosts()[0] {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        };
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        format!("postgres://{host}:{}/{database}", self.config.get_ports().first().unwrap_or(&5432))
    }
}

/// The certificates in the file at `roots`, or else the system's, which a plain connection does without.
fn trusting(roots: Option<&str>, is_plain: bool) -> Result<ClientConfig, String> {
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let (builder, mut trusted) =
        (builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?, RootCertStore::empty());
    if let Some(path) = roots {
        let unreadable = |cause: &dyn ToString| format!("cannot use the sslrootcert {path}: {}", cause.to_string());
        let certificates = CertificateDer::pem_file_iter(path).map_err(|error| unreadable(&error))?;
        if trusted.add_parsable_certificates(certificates.flatten()).0 == 0 {
            return Err(unreadable(&"it has no PEM certificate"));
        }
    } else if !is_plain {
        return Ok(builder.with_platform_verifier().map_err(|error| error.to_string())?.with_no_client_auth());
    }
    Ok(builder.with_root_certificates(trusted).with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_without_tls_unless_the_url_says_so() {
        for (rest, want) in [
            ("//localhost/a", SslMode::Disable),
            ("//u:p@[::1]:5433/a", SslMode::Disable),
            ("//127.0.0.1/a?sslmode=require", SslMode::Require),
            ("//localhost,db.example/a", SslMode::Require),
            ("//db.example/a?sslmode=prefer&connect_timeout=2", SslMode::Require),
            ("//db.example/a?application_name=b&sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(rest).map(|address| address.config.get_ssl_mode()), Ok(want), "{rest}");
        }
    }

    #[test]
    fn no_name_or_error_has_the_password() {
        for rest in [
            "//u:secret@host/a",
            "//u:se@secret@host/a",
            "//u:secret/x@host/a",
            "//u:a?secret@host",
            "//h?password=secret",
        ] {
            let said = Address::parse(rest).map_or_else(|error| error, |address| address.name());
            assert!(!said.contains("secret"), "{said}");
        }
    }
}
