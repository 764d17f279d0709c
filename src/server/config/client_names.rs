//! `client_allowed_sans`: which of a CA's certificates may connect.

use std::net::IpAddr;

use rustls::pki_types::{CertificateDer, ServerName};

pub struct ClientNames(Vec<String>);

impl ClientNames {
    pub fn new(names: Vec<String>) -> Result<ClientNames, String> {
        if names.is_empty() {
            return Err("client_allowed_sans is empty, so no client could connect; list a name, or remove it".into());
        }
        match names
            .iter()
            .find(|name| name.contains('@') && !name.contains(':'))
        {
            Some(address) => Err(format!(
                "client_allowed_sans: the e-mail address {address:?} is not supported; use a DNS name, IP address or URI"
            )),
            None => Ok(ClientNames(names)),
        }
    }

    /// Names match exactly: a wildcard in the certificate stands only for itself.
    pub fn allow(&self, certificate: &CertificateDer<'_>) -> bool {
        let Ok(certificate) = webpki::EndEntityCert::try_from(certificate) else {
            return false;
        };
        self.0
            .iter()
            .any(|allowed| match allowed.parse::<IpAddr>() {
                Ok(address) => certificate
                    .verify_is_valid_for_subject_name(&ServerName::from(address))
                    .is_ok(),
                Err(_) => certificate
                    .valid_dns_names()
                    .chain(certificate.valid_uri_names())
                    .any(|name| name == allowed),
            })
    }
}
